"""Keyed hashes, which match identifiers without holding them."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

HASHED = re.compile(r"[pa]-[0-9a-f]{16}")
PLACEHOLDER = re.compile(
    r"(anon|anonym(e|ous|i[sz]ed)?|unknown|unk|none|null|nan|na|no|notavailable|missing|removed"
    r"|redacted|deidentified|unspecified|default|dummy|x{3,})?(patient)?(id)?"
)


@dataclass(frozen=True)
class Identities:
    secret: bytes = field(repr=False)

    def hashed(self, kind: str, identifier: str) -> str:
        """A hash that users see in place of the identifier, and may type in its place."""
        text = identifier.strip().casefold()
        return text if HASHED.fullmatch(text) else f"{kind[0]}-{self.mark(kind + text)[:16]}"

    def mark(self, text: str) -> str:
        return hmac.digest(self.secret, text.encode(errors="surrogateescape"), "sha256").hex()[:32]

    def patient(self, identifier: str | None) -> str | None:
        """None for an empty id or a placeholder, which says nothing of who the patient is."""
        if not identifier or PLACEHOLDER.fullmatch(re.sub(r"[\W_]", "", identifier.casefold())):
            return None
        return self.hashed("patient", identifier)

    def patient_of(self, facts: Mapping[str, str]) -> str | None:
        """The key of the patient in protected facts."""
        return self.patient(facts.get("patient")) or facts.get("patient_id")

    def protected(self, facts: Mapping[str, str | None]) -> dict[str, str]:
        """The facts as they may be stored: identifiers hashed, and empty ones dropped."""
        accession = facts.get("accession")
        changes = {
            "patient": facts["patient"] if self.patient(facts.get("patient")) else None,
            "patient_id": self.patient(facts.get("patient_id")),
            "accession": accession and self.hashed("accession", accession),
        }
        return {name: value for name, value in {**facts, **changes}.items() if value}
