"""Made-up cases with reports, and with studies."""

from samples import KINDS, picture, save, table

REPORTS = {
    "effusion": "Large right pleural effusion with compressive atelectasis.",
    "clear": "The lungs are clear. No pleural effusion or pneumothorax.",
    "joint": "Pleural thickening is old. A joint effusion fills the knee.",
    "bleed": "Acute subdural haemorrhage over the left convexity.",
    "stone": "A 6 mm calculus obstructs the left ureter, with hydronephrosis.",
    "fracture": "Displaced fracture of the distal radius. Zygomaticoquux variant.",
}


def reported(folder, reports=REPORTS):
    """A manifest of one picture for each report, which is named as the report is."""
    rows = [("path", "label", "patient", "report")]
    for n, (name, report) in enumerate(reports.items()):
        save(folder / f"{name}.png", picture(KINDS[n % 3], n))
        rows.append((f"{name}.png", "", f"p{n}", report))
    return table(folder / "reports.csv", rows)


MIXES = {"rc": ("rows", "columns"), "rb": ("rows", "blot"), "cb": ("columns", "blot")}
HISTORIES = ("Fever and cough for a week", "Fell from a high ladder")


def studied(folder, each=10, seed=0):
    """A manifest of studies of two kinds of picture. Only the mix tells a study's label."""
    rows = [("path", "label", "patient", "study", "cause", "history")]
    for m, (mix, kinds) in enumerate(MIXES.items()):
        for n in range(each):
            study = f"{mix}{seed + n}"
            for kind in kinds:
                save(folder / f"{study}-{kind}.png", picture(kind, 1000 * m + seed + n))
                about = f"cause{n % 2}", HISTORIES[n % 2]
                rows.append((f"{study}-{kind}.png", mix, f"of {study}", study, *about))
    return table(folder / "studies.csv", rows)
