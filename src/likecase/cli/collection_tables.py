"""What a collection holds, on a terminal."""

from collections.abc import Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any

from likecase.cli.tables import WIDTH, printable, show_table
from likecase.progress import counted

if TYPE_CHECKING:
    from likecase import Topic


MOST_LISTED = 20


def show_info(folder: object, info: dict[str, Any]) -> None:
    """The summary first, and then the lists that can be long, cut short."""
    labels = info["labels"]
    unlabelled = f"; {counted(info['unlabelled'], 'case')} without one" * bool(info["unlabelled"])
    print(printable(f"{folder}: {counted(info['cases'], 'case')}{_of_patients(info)}"))
    print(counted(len(labels), "label") + unlabelled)
    methods = [
        (
            name if info["presets"][name] == name else f"{name}={info['presets'][name]}",
            info["fitted_on"][name],
            " ".join(f"{key}={value}" for key, value in settings.items()),
        )
        for name, settings in info["settings"].items()
    ]
    show_table("", ("method", "fitted on", "settings"), methods)
    for heading in ("topics", "columns"):
        if names := info[heading]:
            listed = ", ".join(names[:MOST_LISTED]) + _rest(len(names), ", and")
            print(printable(fill(f"{heading.capitalize()}: {listed}", WIDTH)))
    if labels:
        show_table("", ("label", "cases"), list(labels.items())[:MOST_LISTED])
    if rest := _rest(len(labels), "And"):
        print(rest)


def _rest(count: int, opening: str) -> str:
    more = count - MOST_LISTED
    return f"{opening} {more:,} more, which --json lists." if more > 0 else ""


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
