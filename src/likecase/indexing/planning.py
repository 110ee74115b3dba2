"""Decide for each entry which case it is, and what of it is still to do."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from likecase.arrays import Array
from likecase.cases.case import Kind
from likecase.cases.subject import Subject
from likecase.errors import UnreadableError
from likecase.features.regional import Regional
from likecase.indexing.summary import Summary
from likecase.pipeline.method import Method
from likecase.sources.brains.subjects import Measured, Subjects
from likecase.sources.entry import Composite, Entry, Failed
from likecase.sources.failures import explained
from likecase.sources.folders import Files
from likecase.sources.gathering import Source
from likecase.sources.places import entry_of, is_gone, place_of
from likecase.sources.reading import checked_format, read
from likecase.sources.scans.cases import Stack
from likecase.sources.tables.manifests import Manifest
from likecase.store.record import Facts, Place, Record
from likecase.store.store import Store


@dataclass(frozen=True, slots=True)
class Task:
    entry: Entry
    origin: str | None
    listed: Facts | None
    """None if the source has nothing to say of the case."""
    id: str | None
    """None for a new case."""
    stamp: str
    digest: bytes
    features: frozenset[str]
    """Those to compute."""
    read: bool
    given: Mapping[str, Array] = field(default_factory=dict)
    """Descriptors that the user has computed."""


def checked_places(store: Store, sources: Sequence[Source]) -> set[int]:
    """Refuse manifest rows that conflict or mark outside their picture. Hash their places."""
    places: set[int] = set()
    known = store.database.exists
    for manifest in (source for source in sources if isinstance(source, Manifest)):
        first: dict[int, tuple[int, int]] = {}
        for number, entry in manifest.numbered():
            if isinstance(entry.image, Failed):
                places.update(
                    hash(r.place) for r in (store.cases.with_path(entry.name) if known else ())
                )
                continue  # Its row is still there, so its cases have not vanished.
            place, says = place_of(entry), hash((entry.label, entry.patient))
            row, said = first.setdefault(hash(place), (number, says))
            if said != says:
                raise manifest.table.fault(
                    number,
                    f"it conflicts with row {row}, which gives the same case another label or "
                    "patient. Correct or delete one of them.",
                )
            if (place.region or place.slice is not None) and not (known and _stored(store, place)):
                manifest.check_lesion(number, entry)
        places.update(first)
    places.update(hash(place_of(e)) for s in sources if isinstance(s, Subjects) for e in s)
    return places


def _stored(store: Store, place: Place) -> Record | None:
    return next((r for r in store.cases.with_path(place.path or "") if r.place == place), None)


class Planner:
    def __init__(
        self,
        store: Store,
        methods: Mapping[str, Method],
        in_manifests: set[int],
        summary: Summary,
        *,
        restore: bool,
    ) -> None:
        """`methods` has one for each key of features."""
        self._store, self._methods, self._summary = store, methods, summary
        self._in_manifests = in_manifests
        self._bar_removed = store.cases.any_removed and not restore
        self._was_empty = not len(store.cases)
        self._keep_all = False
        self._met: set[int] = set()
        self._claimed: set[str] = set()

    def tasks(self, sources: Sequence[Source], given: Mapping[str, Array]) -> Iterator[Task | None]:
        """One item an entry: None where there is nothing to do. `given` has a row for each."""
        self._keep_all = bool(given)
        # A manifest says more of a file than a folder that also holds it.
        ordered = sorted(
            sources, key=lambda source: isinstance(source, Files) and bool(source.origin)
        )
        for row, (entry, source) in enumerate((e, s) for s in ordered for e in s):
            task = self._planned(entry, source)
            if task and given:
                task = replace(task, given={key: rows[row] for key, rows in given.items()})
            yield task

    def catching_up(self, records: Iterable[Record]) -> Iterator[Task | None]:
        """Tasks for stored cases that lack features, as when a method is added."""
        for record in records:
            yield self._planned(entry_of(self._store, record), None) if record.path else None

    def _planned(self, entry: Entry, source: Source | None) -> Task | None:
        if isinstance(entry.image, Failed):  # Raised, it would keep downloads in its traceback.
            self._summary.failed(entry.name, entry.image.error)
            return None
        try:
            with explained():
                if isinstance(entry.image, Composite) and entry.kind == Kind.SUBJECT:
                    return self._for_subject(entry, entry.image, source)
                if entry.path:
                    return self._for_file(entry, source)
                return self._for_memory(entry, source)
        except UnreadableError as error:
            self._summary.failed(entry.name, error)
            return None

    def _for_file(self, entry: Entry, source: Source | None) -> Task | None:
        place, path = place_of(entry), str(entry.path)
        if self._met_before(place):
            return None
        record = None if self._was_empty else _stored(self._store, place)
        if not record and self._is_barred(place, None):
            return None
        stamp = entry.stamp()
        if record and record.stamp == stamp:
            return self._task(entry, source, record, stamp, record.digest)
        if not entry.is_composite:
            checked_format(path)
        digest = entry.digest()
        if not record and self._is_barred(place, digest):
            return None
        if not record and not self._was_empty:
            record = self._predecessor(entry, digest, source)
        return self._task(entry, source, record, stamp, digest)

    def _for_subject(self, entry: Entry, subject: Composite, source: Source | None) -> Task | None:
        record, stamp = self._store.cases.with_id(subject.part), subject.stamp()
        if not record and self._is_barred(place_of(entry), None):
            return None
        if record and record.place != place_of(entry):
            raise UnreadableError("another case has its name as its id")
        if record and isinstance(subject, Measured):
            # Tables come a hemisphere or a measure at a time, so a later one adds to the earlier.
            stored = Subject.unpack(self._store.descriptors(Regional.key, [record.number])[0])
            subject = Measured(subject.part, stored.updated(subject.subject))
        digest = record.digest if record and stamp and record.stamp == stamp else subject.digest()
        return self._task(replace(entry, image=subject), source, record, stamp, digest)

    def _for_memory(self, entry: Entry, source: Source | None) -> Task | None:
        place, picture = place_of(entry), read(entry, as_case=True)
        digest = hashlib.sha256(
            picture.content() + picture.header.get("sop_uid", "").encode()
        ).digest()[:16]
        if self._met_before((place, digest)):
            return None
        twins = self._store.cases.with_digest(digest, place.region, place.slice)
        if not twins and self._is_barred(place, digest):
            return None
        return self._task(entry, source, next(iter(twins), None), "", digest)

    def _task(
        self, entry: Entry, source: Source | None, record: Record | None, stamp: str, digest: bytes
    ) -> Task | None:
        facts = self._store.cases.identities.protected(entry.facts)
        listed = facts if facts or isinstance(source, Manifest | Subjects) else None
        origin = source.origin if source else None
        features = frozenset(
            key for key, method in self._methods.items() if entry.kind in method.takes
        )
        if not record or record.digest != digest or record.place[1:] != place_of(entry)[1:]:
            return Task(
                entry,
                origin,
                listed,
                record.id if record else None,
                stamp,
                digest,
                features,
                True,
            )
        missing = features - self._store.features_of(record.number)
        relisted = listed is not None and (listed, origin) != (record.listed, record.origin)
        if (
            self._keep_all
            or missing
            or relisted
            or (record.path, record.stamp) != (entry.path, stamp)
        ):
            return Task(entry, origin, listed, record.id, stamp, digest, missing, bool(missing))
        self._summary.unchanged += 1
        return None

    def _predecessor(self, entry: Entry, digest: bytes, source: Source | None) -> Record | None:
        """The stored case that this one is, if its file has moved or its row marks it anew."""
        cases, place = self._store.cases, place_of(entry)
        twins = cases.with_digest(digest, place.region, place.slice)
        candidates = [twin for twin in twins if is_gone(self._store, twin)]
        # Of several moved copies, each is most likely the one that had its name.
        name = os.path.basename(str(place.path))
        candidates.sort(key=lambda twin: os.path.basename(str(twin.path)) != name)
        if isinstance(entry.image, Stack) and place.part:
            # A series' path is the folder of all its files, which one file more or less can change.
            files = set(entry.image.files)
            candidates += [
                earlier
                for earlier in self._stored_series[place.part]
                if earlier.place[1:] == place[1:]
                and (
                    files.intersection(entry_of(self._store, earlier).files)
                    or is_gone(self._store, earlier)
                )
            ]
        if isinstance(source, Manifest) and source.origin:
            candidates += [
                sister
                for sister in cases.with_path(str(place.path))
                if (sister.origin, sister.part) == (source.origin, place.part)
                and hash(sister.place) not in self._in_manifests
            ]
        record = next((r for r in candidates if r.id not in self._claimed), None)
        if record:
            self._claimed.add(record.id)
        return record

    @cached_property
    def _stored_series(self) -> defaultdict[str, list[Record]]:
        """By their parts."""
        series = defaultdict(list)
        for record in self._store.cases.paged(self._store.cases.numbers([Kind.VOLUME])):
            series[record.part].append(record)
        return series

    def _met_before(self, identity: object) -> bool:
        count = len(self._met)
        self._met.add(hash(identity))
        return len(self._met) == count

    def _is_barred(self, place: Place, digest: bytes | None) -> bool:
        barred = self._bar_removed and self._store.cases.was_removed(place, digest)
        if barred:
            self._summary.skipped["removed case"] += 1
        return barred
