"""The single files of held series, for tables of labels that have a row a slice."""

from typing import NamedTuple

from likecase.cases.case import Kind
from likecase.sources.scans.cases import SeriesStack, Stack
from likecase.store.store import Store


class HeldSlice(NamedTuple):
    series: str
    """The path of the cases that it is part of."""
    part: str
    number: int


class HeldSlices:
    """Making one reads the list of files of every held series."""

    def __init__(self, store: Store) -> None:
        self.by_path: dict[str, HeldSlice] = {}
        self.by_instance: dict[str, HeldSlice] = {}
        """By `hashed_uid` of the SOPInstanceUID."""
        self.cases: dict[tuple[str, str], tuple[int, ...]] = {}
        """A series' path and part → the numbers of its cases."""
        for record in store.cases.paged(store.cases.numbers([Kind.VOLUME])):
            path, part = str(record.path), record.place.part
            if (path, part) not in self.cases and (
                recipe := store.cases.recipe(record.number, path)
            ):
                self._add(path, part, Stack.from_recipe(recipe))
            self.cases[path, part] = (*self.cases.get((path, part), ()), record.number)

    def _add(self, path: str, part: str, stack: Stack) -> None:
        if isinstance(stack, SeriesStack) and len(stack.files) == len(stack.series.frames):
            for number, frame in enumerate(stack.series.frames):
                held = HeldSlice(path, part, number)
                self.by_path[frame.path] = self.by_instance[frame.instance] = held
