"""Verify all that a collection stores."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from likecase.errors import DamagedError
from likecase.progress import counted, progress
from likecase.store.cases import RECORD
from likecase.store.methods import VECTOR
from likecase.store.store import DESCRIPTORS, Store

SOUND = {
    "{} lack their record or their fingerprint.": f"""SELECT count(*) FROM cases WHERE 2 !=
        (SELECT count(*) FROM parts WHERE number = cases.number
         AND name IN ('{RECORD}', 'fingerprint'))""",
    "{} that are not in the collection have left data.": """SELECT count(DISTINCT number)
        FROM parts WHERE number > 0 AND number NOT IN (SELECT number FROM cases)""",
    "{} have a vector without its descriptors.": f"""SELECT count(DISTINCT number)
        FROM methods JOIN parts AS own ON own.name = '{VECTOR}' || methods.name
        WHERE number > 0 AND NOT EXISTS
        (SELECT 1 FROM parts WHERE name = '{DESCRIPTORS}' || features AND number = own.number)""",
    "{} that were removed are still in a model.": """SELECT count(DISTINCT number) FROM members
        WHERE number NOT IN (SELECT number FROM cases)""",
}
UNWIPED = """SELECT count(*) FROM slots WHERE slot NOT IN (SELECT slot FROM parts)
    AND data != zeroblob(length(data))"""


def faults(store: Store) -> Iterator[str]:
    """What is wrong, with anything but the blocks, which can be derived again."""
    database = store.database
    with progress("Checking"), database.transaction():
        for (found,) in database.rows("PRAGMA integrity_check(10)"):
            if found != "ok":
                yield f"SQLite finds: {found}."
        for fault, sql in SOUND.items():
            if count := database.rows(sql)[0][0]:
                yield fault.format(counted(count, "case"))
        if database.rows(UNWIPED)[0][0]:
            yield "Data that were dropped have not all been overwritten."
        damaged = defaultdict(list)
        for name, number in store.parts.damaged():
            damaged[name].append(number)
        for name, numbers in damaged.items():
            ids = ", ".join(_id(store, number) for number in numbers[:20] if number)
            where = f" in {counted(len(numbers), 'case')}: {ids}" if ids else ""
            yield f"The {name} is damaged{where}."


def _id(store: Store, number: int) -> str:
    with suppress(DamagedError):
        return store.cases.numbered([number])[0].id
    return "?"
