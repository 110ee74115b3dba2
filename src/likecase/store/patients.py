"""Who each case's patient is. One id can stand for several people, as when two sites gave it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from likecase.cases.facts import Facts
from likecase.cases.patient_ids import Traits
from likecase.store.database import Database
from likecase.store.identities import HASHED, Identities

MOST_COMPARED = 64
"""An id with more sets of traits than this says nothing, and each set is then its own patient."""


class Claim(NamedTuple):
    """Whom a case is said to be of."""

    id: str
    """The hash of the id."""
    traits: Traits


def claim_of(identities: Identities, facts: Facts, header: Mapping[str, str]) -> Claim | None:
    """A table's id overrides the header's, which may be one id for a whole export."""
    id = identities.patient(facts.patient) or facts.patient_id or header.get("patient_id")
    if id is None:
        return None
    about = header if id == header.get("patient_id") else {}
    issuer = _issuer(identities, facts.issuer or about.get("issuer"))
    return Claim(id, Traits(issuer, *about.get("person", "").split("/")))


def number_of(key: str | None) -> int | None:
    """A hash such as p-3fa9c1d2e07b4411 as the integer that is indexed."""
    return int(key[2:], 16) - 2**63 if key else None


def key_of(number: int) -> str:
    return f"p-{number + 2**63:016x}"


class Patients:
    """Patients go by their keys, which are hashes that users see and may type."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def key_for(self, claim: Claim, *, without: int = 0) -> str:
        """The key of the held patient that fits the claim, or else a new one.

        The first person with an id has its hash as their key. `without` is the case itself.
        """
        sql = "SELECT patient FROM cases WHERE patient_id = ? AND traits = ? LIMIT 1"
        if same := self._database.rows(sql, [number_of(claim.id), str(claim.traits)]):
            return key_of(same[0][0])
        sql = f"""SELECT DISTINCT traits, patient FROM cases WHERE patient_id = ? AND number != ?
                  LIMIT {MOST_COMPARED}"""
        if not (rows := self._database.rows(sql, [number_of(claim.id), without])):
            return claim.id
        fitting = _fitting(rows, claim.traits)
        if len(fitting) == 1 and len(rows) < MOST_COMPARED:
            return key_of(fitting[0])
        return self._database.identities.hashed("patient", f"{claim.id} {claim.traits}")

    def fitting(self, claim: Claim) -> list[str]:
        """The keys of all held patients whom the claim may mean."""
        sql = "SELECT DISTINCT traits, patient FROM cases WHERE patient_id = ?"
        rows = self._database.rows(sql, [number_of(claim.id)])
        return list(map(key_of, _fitting(rows, claim.traits)))

    def named(self, id: str, issuer: str | None = None) -> list[str]:
        """The keys of the patients who go by an id, or by a key, that a user has typed."""
        identities = self._database.identities
        if not (hashed := identities.patient(id)):
            return []
        if HASHED.fullmatch(id.strip().casefold()) and self.cases_of(hashed):
            return [hashed]
        return self.fitting(Claim(hashed, Traits(_issuer(identities, issuer))))

    def with_header_id(self, hashed: str | None, *, renamed: bool = False) -> list[str]:
        """The keys of the patients that have this id in a header, whatever a table calls them.

        With `renamed`, only those whom a table does call something else.
        """
        sql = "SELECT DISTINCT patient FROM cases WHERE header_id = ?"
        sql += " AND patient_id != header_id" if renamed else ""
        return [key_of(number) for (number,) in self._database.rows(sql, [number_of(hashed)])]

    def cases_of(self, key: str) -> list[int]:
        sql = "SELECT number FROM cases WHERE patient = ?"
        return [number for (number,) in self._database.rows(sql, [number_of(key)])]

    def counts(self) -> tuple[int, int]:
        """How many patients have an id, and how many cases have none."""
        sql = "SELECT count(DISTINCT patient), count(*) - count(patient) FROM cases"
        [(patients, without_id)] = self._database.rows(sql)
        return patients, without_id

    def shared_ids(self) -> int:
        """How many ids stand for several people."""
        sql = "SELECT count(DISTINCT patient_id) FROM cases WHERE patient != patient_id"
        return int(self._database.rows(sql)[0][0])

    def are_one(self) -> bool:
        """Whether there are several cases, and all have the same patient."""
        sql = """SELECT (SELECT min(patient) FROM cases) = (SELECT max(patient) FROM cases)
                 AND NOT EXISTS (SELECT 1 FROM cases WHERE patient IS NULL)
                 AND EXISTS (SELECT 1 FROM cases LIMIT 1 OFFSET 1)"""
        return bool(self._database.rows(sql)[0][0])


def _issuer(identities: Identities, name: str | None) -> str:
    return identities.keyed(f"issuer {name.strip().casefold()}")[:8] if name else ""


def _fitting(rows: list[tuple[str, int]], traits: Traits) -> list[int]:
    """Of rows of traits and patients, the patients whom these traits do not contradict."""
    people: dict[int, list[Traits]] = defaultdict(list)
    for text, patient in rows:
        people[patient].append(Traits.parse(text))
    of_issuer = [
        patient
        for patient, known in people.items()
        if traits.issuer and any(one.issuer == traits.issuer for one in known)
    ]
    return of_issuer or [
        patient for patient, known in people.items() if not any(map(traits.contradicts, known))
    ]
