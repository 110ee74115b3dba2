"""A method's vectors in memory, as they were at one revision of the collection."""

from collections.abc import Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from likecase.arrays import Array, BoolArray, IntArray
from likecase.errors import LikecaseError, UsageError
from likecase.method import Method
from likecase.picture import Item
from likecase.progress import counted, notify
from likecase.ranking.learned import Learned
from likecase.scan import Scan
from likecase.searching.filters import Where, matching
from likecase.searching.queries import Query
from likecase.space import Space
from likecase.store.cases import Roster
from likecase.store.store import Store

FILTERS_KEPT = 16
UNFINISHED = "Run `likecase index` again, with the files in place, to finish."


class Index:
    def __init__(
        self, store: Store, method: Method, everyone: Roster, earlier: "Index | None"
    ) -> None:
        """`earlier` is its index from a revision with the same vectors, but for removed ones."""
        self.store, self.method = store, method
        is_same = earlier is not None and np.array_equal(earlier.cases.numbers, everyone.numbers)
        self.cases: Roster = (
            everyone if is_same else everyone[store.encoded(method.name, everyone.numbers)]
        )
        if not len(everyone):
            raise LikecaseError(f"{store.database.folder} holds no case.")
        if not len(self.cases):
            raise LikecaseError(f"No case has a {method.name} vector yet. {UNFINISHED}")
        if left_out := len(everyone) - len(self.cases):
            notify(
                f"{method.name} leaves out {counted(left_out, 'case')} that it has no vector for."
            )
        self.space: Space = (
            earlier.space
            if earlier and is_same
            else Space(
                method, store.model(method.name), *store.vectors(method.name, self.cases.numbers)
            )
        )
        self._filters: dict[str, BoolArray] = {}
        self._scans: WeakKeyDictionary[Scan, Array] = WeakKeyDictionary()
        if earlier and is_same and "learned" in vars(earlier) and earlier.cases.agrees(self.cases):
            self.learned = earlier.learned

    @cached_property
    def learned(self) -> Learned:
        """Fitted on first use, so that it always knows the labels as they are."""
        return Learned(
            self.space.points, self.cases.labels, self.cases.patients, self.method.metric
        )

    @cached_property
    def has_one_patient(self) -> bool:
        if len(self.cases) < 2 or np.ptp(self.cases.patients):
            return False
        notify(
            "Every case has the same patient id, as badly anonymised exports do, so the hits "
            "ignore patients. If these are several patients, name them in a manifest."
        )
        return True

    def matching(self, where: Where) -> BoolArray:
        if (found := self._filters.get(key := repr(where))) is None:
            found = matching(self.store, self.cases.numbers, where)
            self._filters = dict([*self._filters.items(), (key, found)][-FILTERS_KEPT:])
        return found

    def among(self, numbers: Sequence[int]) -> BoolArray:
        return np.isin(self.cases.numbers, numbers)

    def places(self, numbers: Sequence[int]) -> IntArray:
        return np.flatnonzero(self.among(numbers))

    def described(self, query: Query) -> tuple[Array, Space]:
        """The query's descriptors, and the query as a space of one case."""
        key = self.method.features_key
        if query.vector is not None:
            [usual] = self.store.descriptors(key, self.cases.numbers[:1])
            if query.vector.shape != usual.shape:
                raise UsageError(f"The query has {query.vector.size} values, not {usual.size}.")
            descriptors = query.vector
        elif query.item and (self.method.takes or not query.record):
            descriptors = self._describe(query.item)
        elif len(places := self.places(query.itself)):
            return self.store.descriptors(key, query.itself)[0], self.space.only(places[0])
        else:
            raise LikecaseError(f"The query has no {self.method.name} vector yet. {UNFINISHED}")
        return descriptors, Space.of(self.method, self.space.model, [descriptors])

    def _describe(self, item: Item) -> Array:
        """A scan takes seconds, and is searched for again at each round of feedback."""
        if not isinstance(item, Scan):
            return self.method.describe(item)
        if item not in self._scans:
            self._scans[item] = self.method.describe(item)
        return self._scans[item]
