"""Which headings name a region and a measure, which a summary, and which a fact about a subject."""

import re

from likecase.sources.tables.columns import column_name, is_identifying

MEASURES = {
    alias: name
    for name, aliases in {
        "area": "surfarea surfavg area_mm2",
        "volume": "vol grayvol volume_mm3",
        "thickness": "thick thickavg thickness_mm",
        "thicknessstd": "thickstd",
        "mean": "normmean",
        "std": "normstddev",
        **dict.fromkeys(("meancurv", "gauscurv", "foldind", "curvind", "suv", "suvr", "fa"), ""),
        **dict.fromkeys(("mean_index", "fisher_index", "dog_area", "dog_mean", "dog_contrast"), ""),
        **dict.fromkeys(("solidity", "convexity"), ""),
    }.items()
    for alias in (name, *aliases.split())
}
# The accumbens area is a structure, which FreeSurfer reports by its volume.
WITH_MEASURE = re.compile(rf"(?!(?:left|right)_accumbens_area$)(.+?)_({'|'.join(MEASURES)})")

ANATOMY = re.compile(
    r"(^|_)(lh|rh|left|right|l|r)(_|$)|^csf$|^cc_|ventricle|brain_?stem|chiasm|hypointens|vermis"
    r"|frontal|temporal|parietal|occipital|central|cingul|cune|insula|bankssts|rhinal|fusiform"
    r"|lingual|calcarine|marginal|^pars|hippocamp|amygdala|thalam|caudate|putamen|pallid|cerebel"
)
SUMMARY = re.compile(
    r"meanthickness|whitesurfarea|pialsurfarea|brainseg|intracranial|cortexvol|whitemattervol"
    r"|subcortgray|supratentorial|maskvol|surfaceholes|ventriclechoroid|wholebrain|total"
    r"|^(e?tiv|e?icv|tbv|unknown|[lr]h?(unknown|cortex|mean|thickness|surfarea)|mean|average|sum)$"
    # Nor do row numbers count, or the first column of a second table pasted alongside.
    r"|^(index|row|no|number|segid|unnamed\d*|measure)$|^[lr]haparc"
)
FACT = re.compile(
    r"(^|_)(pt)?(labels?|class|target|outcome|diagnos[a-z]+|dx|group|cohort|status|stage|grade"
    r"|ages?|sex|gender|male|female|race|ethnicity|handed(ness)?|educat[a-z]*|height|weight|bmi"
    r"|site|cent(er|re)|scanner|batch|tesla|visit|session|timepoint|date|years?|months?|days?"
    r"|fold|split|id|uid|qc|notes?|comments?|scores?|[fvp]?iq|mmse|moca|cdr(sb)?|adas"
    r"|ados|apoe)\d*(_|$)"
)


def region_name(name: str) -> str:
    """One spelling for tables, stats files and atlases, and for FreeSurfer before and after 7."""
    return column_name(name).replace("thalamus_proper", "thalamus")


def split_measure(column: str) -> tuple[str, str]:
    found = WITH_MEASURE.fullmatch(column)
    return (found[1], MEASURES[found[2]]) if found else (column, "value")


def is_anatomical(column: str) -> bool:
    return bool(ANATOMY.search(column) or WITH_MEASURE.fullmatch(column))


def is_summary(column: str) -> bool:
    return bool(SUMMARY.search(split_measure(column)[0].replace("_", "")))


def is_fact(column: str) -> bool:
    """Whether the name alone shows that a column must stay out of the ranking."""
    return bool(FACT.search(column)) or is_identifying(column)
