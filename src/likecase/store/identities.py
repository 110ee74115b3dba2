"""Keyed hashes, which match identifiers without holding them."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from likecase.cases.patient_ids import is_placeholder

HASHED = re.compile(r"[pa]-[0-9a-f]{16}")


@dataclass(frozen=True)
class Identities:
    secret: bytes = field(repr=False)

    def hashed(self, kind: str, identifier: str) -> str:
        """A hash that users see in place of the identifier, and may type in its place."""
        text = identifier.strip().casefold()
        return text if HASHED.fullmatch(text) else f"{kind[0]}-{self.keyed(kind + text)[:16]}"

    def keyed(self, text: str) -> str:
        """A hash that only this collection can make."""
        return hmac.digest(self.secret, text.encode(errors="surrogateescape"), "sha256").hex()[:32]

    def patient(self, identifier: str | None) -> str | None:
        """The hash of a patient's id, or None for an empty id or a placeholder."""
        if not identifier or is_placeholder(identifier):
            return None
        return self.hashed("patient", identifier)

    def protected(self, cells: Mapping[str, str | None]) -> dict[str, str]:
        """A header or a row as it may be stored: identifiers hashed, and empty cells dropped."""
        accession = cells.get("accession")
        changes = {
            "patient": None if is_placeholder(cells.get("patient") or "") else cells["patient"],
            "patient_id": self.patient(cells.get("patient_id")),
            "accession": accession and self.hashed("accession", accession),
        }
        return {name: value for name, value in {**cells, **changes}.items() if value}
