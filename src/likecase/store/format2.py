"""How format 2 wrote a case's record and its removal, for collections that began in it."""

import json
import os
from collections.abc import Iterator

from likecase.cases.annotation import Annotation, Shape
from likecase.cases.case import Kind
from likecase.cases.facts import Facts
from likecase.cases.geometry import Geometry
from likecase.cases.labels import split_labels
from likecase.cases.place import Listing, Place
from likecase.cases.record import Record
from likecase.store.identities import Identities

MASK_KINDS = ("label", "segment", "roi")
NUMBERS_FOR_NO_ONE = ("0", "00", "000", "0000", "-1", "-9", "-99", "-999")
WORDS_FOR_NO_ONE = ("not recorded", "not known", "not given", "not provided", "unavailable")
"""Format 2 took these for ids, and kept only their hashes."""


def record_from(data: bytes, number: int, identities: Identities) -> Record:
    old = json.loads(data)
    no_one = {identities.hashed("patient", id) for id in NUMBERS_FOR_NO_ONE + WORDS_FOR_NO_ONE}

    def cleaned(cells: dict[str, str]) -> dict[str, str]:
        return identities.protected({n: cell for n, cell in cells.items() if cell not in no_one})

    header, listed, stated = cleaned(old["header"]), cleaned(old["listed"]), cleaned(old["stated"])
    measured = [header.pop(name, None) for name in ("slices", "slice", "size_mm")]
    slices, key_slice, size_mm = (json.loads(text) if text else None for text in measured)
    place = Place(old["path"], old["part"], old["slice"], _annotation(old["region"], old["path"]))
    digest, content = bytes.fromhex(old["digest"]), bytes.fromhex(old["content"])
    kind = Kind(old["kind"])
    # Any other case is read again at the next run, for the hashes and tags that format 2 lacked.
    is_complete = not old["path"] or (kind is Kind.PICTURE and not (header or place.annotation))
    return Record(
        id=old["id"],
        kind=kind,
        listings=[Listing(old["origin"], place, old["stamp"], digest, Facts.from_cells(listed))],
        content=content,
        pixels=content if is_complete else b"",
        header=header,
        geometry=Geometry(slices=slices, key_slice=key_slice, size_mm=size_mm),
        stated=Facts.from_cells(listed),
        table=Facts.from_cells({n: cell for n, cell in stated.items() if listed.get(n) != cell}),
        hand_labels=split_labels(old["edited"]["label"]) if "label" in old["edited"] else None,
        number=number,
    )


def removal_texts(listing: Listing) -> Iterator[str]:
    """What format 2 would have hashed had it removed this case: its path, and its bytes."""
    place = listing.place
    for name in ((place.path or "") + place.part, listing.digest.hex()):
        for lesion in _lesion_texts(place):
            yield f"{name} {lesion} {place.slice}"


def _lesion_texts(place: Place) -> list[str]:
    annotation = place.annotation
    if not annotation or annotation.region:
        return [str(annotation or "")]
    if not annotation.mask:
        return [f"{annotation.shape} {','.join(annotation.to_cells().values())}"]
    mask = os.path.relpath(annotation.mask, _anchor(place.path or ""))
    return [f"{kind} {annotation.mask_value or 0} {mask}" for kind in MASK_KINDS]


def _annotation(text: str, path: str | None) -> Annotation | None:
    if not text:
        return None
    if text[0].isdigit():
        numbers = text.split(",")
        return Annotation.of(box=numbers) if len(numbers) == 4 else Annotation.of(point=numbers)
    kind, given, *mask = text.split(" ", 2)
    if kind not in MASK_KINDS:
        return Annotation.of(point=given.split(","), millimetres=kind == Shape.MILLIMETRES)
    file = os.path.normpath(os.path.join(_anchor(path or ""), mask[0]))
    return Annotation.of(mask=file, mask_value=int(given))


def _anchor(path: str) -> str:
    """What a mask's path was relative to: its scan, unless that is on a PACS."""
    return path if os.path.isabs(path) else os.sep
