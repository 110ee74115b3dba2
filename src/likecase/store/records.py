"""A case's record as the JSON that is stored."""

import json
from typing import Any

from likecase.cases.annotation import Annotation
from likecase.cases.case import Kind
from likecase.cases.facts import Facts
from likecase.cases.geometry import Geometry
from likecase.cases.place import Listing, Place
from likecase.cases.record import Record


def pack(record: Record) -> bytes:
    stored = {
        "id": record.id,
        "kind": record.kind,
        "listings": list(map(_packed_listing, record.listings)),
        "content": record.content.hex(),
        "pixels": record.pixels.hex(),
        "header": record.header,
        "geometry": record.geometry,
        "stated": record.stated.to_cells(),
        "table": record.table.to_cells(),
        "hand_labels": record.hand_labels,
        "patient_key": record.patient_key,
    }
    return json.dumps(stored, separators=(",", ":")).encode()


def unpack(data: bytes, number: int) -> Record:
    stored = json.loads(data)
    return Record(
        id=stored["id"],
        kind=Kind(stored["kind"]),
        listings=list(map(_listing, stored["listings"])),
        content=bytes.fromhex(stored["content"]),
        pixels=bytes.fromhex(stored["pixels"]),
        header=stored["header"],
        geometry=Geometry(*map(_frozen, stored["geometry"])),
        stated=Facts.from_cells(stored["stated"]),
        table=Facts.from_cells(stored["table"]),
        hand_labels=_frozen(stored["hand_labels"]),
        patient_key=stored["patient_key"],
        number=number,
    )


def _packed_listing(listing: Listing) -> dict[str, Any]:
    path, part, slice, annotation = listing.place
    return {
        "source": listing.source,
        "path": path,
        "part": part,
        "slice": slice,
        "annotation": annotation and annotation.to_cells(),
        "stamp": listing.stamp,
        "digest": listing.digest.hex(),
        "facts": listing.facts.to_cells(),
    }


def _listing(stored: dict[str, Any]) -> Listing:
    annotation = Annotation.from_cells(stored["annotation"]) if stored["annotation"] else None
    return Listing(
        source=stored["source"],
        place=Place(stored["path"], stored["part"], stored["slice"], annotation),
        stamp=stored["stamp"],
        digest=bytes.fromhex(stored["digest"]),
        facts=Facts.from_cells(stored["facts"]),
    )


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
