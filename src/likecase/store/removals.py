"""The keyed hashes that keep removed cases and patients out when they are offered again."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from likecase.arrays import ByteArray, FloatArray
from likecase.cases.annotation import Annotation, Shape
from likecase.cases.fingerprint import signatures
from likecase.cases.geometry import Geometry
from likecase.cases.patient_ids import Traits
from likecase.cases.place import Listing, Place
from likecase.store.database import Database
from likecase.store.format2 import removal_texts
from likecase.store.keys import place_text, twin_key
from likecase.store.parts import AMONG, listed
from likecase.store.patients import Claim

SAME_LESION = 0.2
"""The overlap from which a new annotation is taken to mark a lesion that was removed."""
BITS, NEAR_BITS = 512, 20
"""A perceptual hash's length, and the most bits in which a recompressed copy's differs."""


@dataclass(frozen=True)
class Evidence:
    """What a case is recognised by. Until it has been read, that is its listing alone."""

    listing: Listing
    content: bytes = b""
    pixels: bytes = b""
    header: Mapping[str, str] = field(default_factory=dict)
    geometry: Geometry = field(default_factory=Geometry)
    fingerprint: ByteArray | None = None

    @property
    def extent(self) -> Place | None:
        """Where it lies in its image. For a mask, that is known only once it has been read."""
        _, _, slice, annotation = self.listing.place
        if annotation and annotation.mask:
            centre = self.geometry.centre
            return Place(None, annotation=Annotation(Shape.VOXEL, centre)) if centre else None
        return Place(None, "", slice, annotation)

    def row_text(self) -> str:
        return f"row {place_text(self.listing.place)} {self.listing.digest.hex()}"

    def case_texts(self) -> Iterator[str]:
        """What only this very case has, wherever it is."""
        path, part, _, _ = self.listing.place
        yield f"subject {part}" if part and not path else f"twin {twin_key(self.listing)}"
        if self.content:
            yield f"content {self.content.hex()}"

    def image_texts(self) -> Iterator[str]:
        """What it shares with other lesions in its image, and with another export of it."""
        yield f"file {self.listing.image_digest.hex()}"
        if self.pixels:
            yield f"pixels {self.pixels.hex()}"
        for name in ("sop_uid", "series_uid"):
            if uid := self.header.get(name):
                yield f"{name} {uid} {self.header.get('patient_id')}"


class Removals:
    """A removal has a number, and several marks. Only new cases are checked against them, so
    removing one of two copies never takes the other.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._hashes: tuple[object, list[int], ByteArray] | None = None

    def __bool__(self) -> bool:
        sql = "SELECT 1 FROM removals UNION ALL SELECT 1 FROM format2_removals LIMIT 1"
        return bool(self._database.rows(sql))

    def add_case(self, case: Evidence, *, is_last: bool) -> None:
        """`is_last` says that no other case of its image stays in the collection."""
        texts, extent = [case.row_text(), *case.case_texts()], case.extent
        if extent:
            # One still must not bar the others of its series.
            is_still = "sop_uid" in case.header
            texts += [t for t in case.image_texts() if not (is_still and t.startswith("series"))]
        about = extent and {
            "slice": extent.slice,
            "annotation": extent.annotation.to_cells() if extent.annotation else {},
            "is_last": is_last,
        }
        self._add(texts, json.dumps(about), self._perceptual_hash(case.fingerprint))

    def add_patient(self, claim: Claim) -> None:
        self._add([f"patient {claim.id}"], str(claim.traits), None)

    def has_row(self, listing: Listing) -> bool:
        """Whether this very file was removed from this very place."""
        return bool(self._marked([Evidence(listing).row_text()]))

    def of_patient(self, claim: Claim | None) -> list[int]:
        """The removals of the patient whom a claim may mean."""
        if not claim:
            return []
        found = self._marked([f"patient {claim.id}"])
        return [n for n, traits in found if not claim.traits.contradicts(Traits.parse(traits))]

    def of_case(self, case: Evidence) -> list[int]:
        """The removals of this case, of a near copy, or of the same lesion marked otherwise."""
        same = [removal for removal, _ in self._marked([*case.case_texts()])]
        return same + self.of_lesion(case, SAME_LESION) + self._near(case.fingerprint)

    def of_lesion(self, case: Evidence, overlap: float) -> list[int]:
        """The removals in this case's image that overlap it by more than so much."""
        if not (extent := case.extent):
            return []
        in_image = self._marked([*case.image_texts()])
        return [removal for removal, about in in_image if _overlap(about, extent) > overlap]

    def in_format2(self, listing: Listing) -> list[str]:
        """The marks of a migrated collection that bar it, by its path or by its bytes."""
        marks = map(self._database.identities.keyed, removal_texts(listing))
        sql = f"SELECT mark FROM format2_removals WHERE mark {AMONG}"
        return [mark for (mark,) in self._database.rows(sql, [listed(marks)])]

    def forget(self, case: Evidence, claim: Claim | None) -> None:
        """Drop all that bars a case which is being restored."""
        removals = [*self.of_case(case), *self.of_patient(claim)]
        self._database.rows(f"DELETE FROM removals WHERE removal {AMONG}", [listed(removals)])
        marks = listed(self.in_format2(case.listing))
        self._database.rows(f"DELETE FROM format2_removals WHERE mark {AMONG}", [marks])

    def _add(self, texts: list[str], about: str, perceptual: ByteArray | None) -> None:
        removal = self._database.insert(
            "INSERT INTO removals VALUES (NULL, ?, ?)",
            [about, None if perceptual is None else perceptual.tobytes()],
        )
        rows = [(self._database.identities.keyed(text), removal) for text in set(texts)]
        self._database.many("INSERT INTO removal_marks VALUES (?, ?)", rows)

    def _marked(self, texts: list[str]) -> list[tuple[int, str]]:
        """The removals that have any of these marks, and what is noted about each."""
        sql = f"""SELECT DISTINCT removal, about FROM removal_marks JOIN removals USING (removal)
                  WHERE mark {AMONG}"""
        return self._database.rows(sql, [listed(map(self._database.identities.keyed, texts))])

    def _near(self, fingerprint: ByteArray | None) -> list[int]:
        if (own := self._perceptual_hash(fingerprint)) is None:
            return []
        # Numbers are never reused, and a removal that is forgotten meanwhile is ruled out below.
        state = self._database.identities, self._database.rows("SELECT max(removal) FROM removals")
        if not self._hashes or self._hashes[0] != state:
            rows = self._database.rows("SELECT removal, hash FROM removals WHERE hash NOT NULL")
            hashes = np.frombuffer(b"".join(data for _, data in rows), np.uint8)
            self._hashes = state, [removal for removal, _ in rows], hashes.reshape(-1, BITS // 8)
        _, removals, hashes = self._hashes
        differing = np.bitwise_count(hashes.view(np.uint64) ^ own.view(np.uint64)).sum(1)
        near = [removals[place] for place in np.flatnonzero(differing <= NEAR_BITS)]
        sql = f"SELECT removal FROM removals WHERE removal {AMONG}"
        return [removal for (removal,) in self._database.rows(sql, [listed(near)])]

    def _perceptual_hash(self, fingerprint: ByteArray | None) -> ByteArray | None:
        """The signs of its edges along secret directions. None for a picture without edges."""
        if fingerprint is None or not (edges := signatures(fingerprint)[0]).any():
            return None
        seed = int(self._database.identities.keyed("directions")[:8], 16)
        return np.packbits(edges @ _directions(seed, len(edges)) > 0)


@lru_cache(1)
def _directions(seed: int, size: int) -> FloatArray:
    """What is stored relies on this generator, which NumPy has frozen."""
    return np.random.RandomState(seed).standard_normal((size, BITS)).astype(np.float32)


def _overlap(about: str, extent: Place) -> float:
    """If nothing of an image stayed, its whole bars its lesions, and a lesion bars its whole."""
    noted = json.loads(about)
    removed = Place(None, "", noted["slice"], Annotation.from_cells(noted["annotation"]))
    overlap = removed.overlap(extent)
    is_either_whole = not (removed.annotation and extent.annotation)
    return 1.0 if overlap and is_either_whole and noted["is_last"] else overlap
