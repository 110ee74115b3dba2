"""What a user searches for as studies → the images of each."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from likecase import limits
from likecase.errors import UnreadableError, UsageError
from likecase.searching.naming import cases_named
from likecase.searching.queries import named_entries, resolve
from likecase.sources.entry import Entry
from likecase.store.store import Store


class StudyQuery(NamedTuple):
    name: str
    images: list[tuple[str, Entry]]
    """Each as it was named, and as `expanded` gives it."""


def one_study(store: Store, given: Sequence[Entry]) -> StudyQuery:
    """Files, folders, cases and the names of held studies, all as one study."""
    found = (image for entry in given for image in _images(store, entry))
    images = [
        (name if entry.path or entry.part else f"image {place}", entry)
        for place, (name, entry) in enumerate(found, 1)
    ]
    name = given[0].name + (f" and {len(given) - 1} more" if len(given) > 1 else "")
    return _checked(StudyQuery(name, images))


def studies_of_rows(store: Store, rows: Sequence[Entry]) -> list[StudyQuery]:
    """The studies of a manifest, in the order of their first rows."""
    studies: dict[object, StudyQuery] = {}
    for place, row in enumerate(rows):
        patient = tuple(row.facts.get(role) for role in ("patient", "patient_id", "issuer"))
        for name, entry in _images(store, row):
            study = _study_of(store, entry)
            key = (study, patient) if study else place
            studies.setdefault(key, StudyQuery(study or row.name, [])).images.append((name, entry))
    return list(map(_checked, studies.values()))


def _images(store: Store, given: Entry) -> list[tuple[str, Entry]]:
    name = given.path
    if name and not (given.is_composite or os.path.exists(name) or cases_named(store, name)):
        held = store.cases.of_study(name)
        if len({record.patient_key for record in held}) > 1:
            raise UsageError(f"Several patients have a study {name}. Name its cases by their ids.")
        if held:
            return [(record.id, replace(given, image=record.id)) for record in held]
    return named_entries(store, given)


def _study_of(store: Store, entry: Entry) -> str | None:
    """By its row, or else by what the collection or its header says."""
    if study := entry.facts.get("study") or entry.facts.get("study_uid"):
        return study
    with suppress(UnreadableError):  # Its search will name the cause.
        query = resolve(store, entry)
        if query.record:
            return query.record.study
        return query.item.header.get("study_uid") if query.item else None
    return None


def _checked(study: StudyQuery) -> StudyQuery:
    if len(study.images) > limits.STUDY_CASES:
        raise UsageError(
            f"{study.name} has {len(study.images):,} images or series, and a study at most "
            f"{limits.STUDY_CASES:,}. For several studies, give a manifest with a study column."
        )
    return study
