"""What a collection holds, on a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from likecase.cli.tables import printable, show_table
from likecase.progress import counted

if TYPE_CHECKING:
    from likecase import Topic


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
