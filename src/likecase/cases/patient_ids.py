"""Which ids name a patient, and when one id stands for several people."""

from __future__ import annotations

import re
from typing import NamedTuple

_WORDS = re.compile(
    r"(patient)?(id)?(anon|anonym(e|ous|i[sz]ed)?|unknown|unk|none|null|nil|nan|na|no|missing"
    r"|removed|redacted|deidentified|unspecified|unavailable|undefined|unassigned|unrecorded"
    r"|withheld|blank|empty|default|dummy|tbd|x{3,}"
    r"|not(available|applicable|assigned|given|known|provided|recorded|set|specified|stated))?"
    r"(patient)?(id)?"
)
_NUMBERS = re.compile(r"(0+|-0*1|-9+)(\.0+)?")


def is_placeholder(identifier: str) -> bool:
    """Whether it is what anonymisers and databases write for an id that they do not have."""
    text = identifier.strip().casefold().replace("−", "-")
    return bool(_NUMBERS.fullmatch(text) or _WORDS.fullmatch(re.sub(r"[\W_]", "", text)))


class Traits(NamedTuple):
    """What tells apart people who have one id. Each is a short hash, or empty if it is unknown."""

    issuer: str = ""
    birth_date: str = ""
    sex: str = ""
    family_name: str = ""
    given_name: str = ""

    @classmethod
    def parse(cls, text: str) -> Traits:
        return cls(*text.split("/"))

    def __str__(self) -> str:
        return "/".join(self)

    def contradicts(self, other: Traits) -> bool:
        """Whether they are plainly two people. Within one issuer, the id alone decides."""
        if self.issuer and other.issuer:
            return self.issuer != other.issuer
        if _differ(self.birth_date, other.birth_date) or _differ(self.sex, other.sex):
            return True
        # A name can change, be misspelt, or have its parts swapped.
        ours = {self.family_name, self.given_name} - {""}
        theirs = {other.family_name, other.given_name} - {""}
        has_birth_dates = self.birth_date and other.birth_date
        return bool(ours and theirs and not has_birth_dates and ours.isdisjoint(theirs))


def _differ(one: str, other: str) -> bool:
    return bool(one and other and one != other)
