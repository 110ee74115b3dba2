"""Pair entries that have changed with the held cases that they may be edits of."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from likecase.cases.case import Kind
from likecase.cases.place import Place
from likecase.cases.record import Record
from likecase.indexing.ledger import Ledger
from likecase.indexing.task import Task
from likecase.sources.places import entry_of, has_left
from likecase.store.cases import Cases


class Predecessors:
    def __init__(self, cases: Cases, ledger: Ledger) -> None:
        self._cases, self._ledger = cases, ledger
        self._paired: set[int] = set()

    def may_have(self, task: Task) -> bool:
        """Whether an entry at a new place may be a row marked anew, or a series that changed."""
        listing = task.listing
        is_row = not task.is_silent and listing.source is not None
        if is_row and self._cases.has_listed(listing):
            return True
        return bool(listing.place.part) and listing.place.part in self._series

    def assigned(self, tasks: Sequence[Task]) -> Iterator[Task]:
        """The tasks, each with its predecessor. All other entries must have been planned."""
        by_image: dict[tuple[str | None, str], list[Task]] = defaultdict(list)
        for task in tasks:
            if not task.is_repeat:
                by_image[task.listing.place[:2]].append(task)
        for group in by_image.values():
            yield from self._paired_in(group)
        yield from (replace(task, read=False) for task in tasks if task.is_repeat)

    def _paired_in(self, tasks: list[Task]) -> Iterator[Task]:
        """The entries of one image take the cases that they overlap most."""
        held = self._candidates(tasks)
        overlaps = [
            (overlap, -n, -m)
            for n, task in enumerate(tasks)
            for m, record in enumerate(held)
            if (overlap := _overlap(task.listing.place, record))
        ]
        chosen: dict[int, int] = {}
        for _, n, m in sorted(overlaps, reverse=True):
            if -n not in chosen and held[-m].number not in self._paired:
                chosen[-n] = held[-m].number
                self._paired.add(held[-m].number)
        # A row whose box has moved right away still takes over the id, if there is no doubt which.
        left = [record.number for record in held if record.number not in self._paired]
        if len(left) == 1 == len(tasks) - len(chosen):
            chosen[min(set(range(len(tasks))) - chosen.keys())] = left[0]
            self._paired.add(left[0])
        return (replace(task, predecessor=chosen.get(n)) for n, task in enumerate(tasks))

    def _candidates(self, tasks: list[Task]) -> list[Record]:
        """The held cases of an image that no entry has turned out to be."""
        first = tasks[0].listing
        path, part, _, _ = first.place
        places = {task.listing.place for task in tasks}
        sources = {task.listing.source for task in tasks if not task.is_silent} - {None}

        def is_replaced(record: Record) -> bool:
            return any(
                listing.place in places
                or (
                    listing.source in sources
                    and listing.place.part == part
                    and not self._ledger.lists(listing.source, listing.place)
                )
                for listing in record.listings
            )

        found = list(filter(is_replaced, self._cases.with_path(str(path))))
        for record in self._cases.in_file(first.image_digest):
            if is_replaced(record) and has_left(self._cases, record, record.listings[0]):
                found.append(record)
        # A series' path is the folder of all its files, which one file more or less can change.
        files = set(tasks[0].entry.files)
        for record in self._series.get(part, ()):
            is_listed = any(record.place[2:] == place[2:] for place in places) or is_replaced(
                record
            )
            if is_listed and (
                files.intersection(entry_of(self._cases, record).files)
                or has_left(self._cases, record, record.listings[0])
            ):
                found.append(record)
        unique = {record.number: record for record in found}
        return [record for number, record in unique.items() if self._is_free(number)]

    def _is_free(self, number: int) -> bool:
        return self._ledger.is_unaccounted_for(number) and number not in self._paired

    @cached_property
    def _series(self) -> dict[str, list[Record]]:
        """The held series, by their parts."""
        series = defaultdict(list)
        for record in self._cases.paged(self._cases.numbers([Kind.VOLUME])):
            if record.place.part and not record.place.is_in_4d_file:
                series[record.place.part].append(record)
        return dict(series)


def _overlap(place: Place, record: Record) -> float:
    """A case that is listed at the very place comes before one that merely coincides with it."""
    return 2.0 if record.listing_at(place) else place.overlap(record.place)
