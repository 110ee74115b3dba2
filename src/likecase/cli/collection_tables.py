"""What a collection holds, on a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from likecase.cli.tables import printable, short, show_table
from likecase.progress import counted

if TYPE_CHECKING:
    from likecase import Duplicates, Topic


def show_info(folder: object, info: dict[str, Any]) -> None:
    title = f"{folder}: {counted(info['cases'], 'case')}{_of_patients(info)}"
    unlabelled = [("(none)", info["unlabelled"])] if info["unlabelled"] else []
    show_table(title, ("label", "cases"), [*info["labels"].items(), *unlabelled])
    methods = [
        (
            name if info["presets"][name] == name else f"{name}={info['presets'][name]}",
            info["fitted_on"][name],
            " ".join(f"{key}={value}" for key, value in settings.items()),
        )
        for name, settings in info["settings"].items()
    ]
    show_table("", ("method", "fitted on", "settings"), methods)
    if info["columns"]:
        print(printable(f"\nColumns: {', '.join(info['columns'])}"))


def _of_patients(info: dict[str, Any]) -> str:
    without_id = info["without_patient_id"]
    if without_id == info["cases"]:
        return ", with no patient ids"
    patients = counted(info["patients"] - without_id, "patient")
    return f" of {patients}" + (f", and {without_id:,} of them with no id" if without_id else "")


def show_duplicates(found: "Duplicates", split: str | None) -> None:
    sections = [(f"Copies: {counted(len(found.groups), 'group')}", found.groups)]
    if found.leaks is not None:
        sections.append(
            (f"\nOn both sides of {split}: {counted(len(found.leaks), 'group')}", found.leaks)
        )
    for title, groups in sections:
        rows = [
            (
                number,
                group.kind,
                group.likeness and str(group.likeness),
                case.id,
                case.label,
                case.patient,
                " ".join(group.splits),
                short(case.path),
            )
            for number, group in enumerate(groups, 1)
            for case in group.cases
        ]
        show_table(
            title, ("group", "kind", "likeness", "id", "label", "patient", "sides", "path"), rows
        )


def show_topics(topics: "Sequence[Topic]") -> None:
    rows = [
        (
            topic.name,
            topic.like,
            topic.unlike,
            ", ".join(f"{name} {share:.0%}" for name, share in topic.features.items()),
        )
        for topic in sorted(topics, key=lambda topic: sorted(topic.features))
    ]
    show_table(
        "Topics, by the features that they chose" if rows else "No topic is trained.",
        ("topic", "like", "unlike", "features"),
        rows,
    )
