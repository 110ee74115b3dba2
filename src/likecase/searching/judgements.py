"""What a user likes and unlikes: cases of the collection, or images from outside it."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from likecase.cases.case import Case
from likecase.errors import LikecaseError, UsageError
from likecase.pipeline.embeddings import Embeddings
from likecase.searching.index import Index
from likecase.searching.naming import Named, cases_named, find_case
from likecase.searching.queries import Query, expanded, resolve
from likecase.searching.request import Judged, JudgedFiles
from likecase.sources.entry import Entry, is_url
from likecase.sources.gathering import queries_in
from likecase.store.store import Store

if TYPE_CHECKING:
    from likecase.sources.gathering import Input


class Judgements:
    def __init__(
        self, store: Store, like: Sequence["Input | Case"], unlike: Sequence["Input | Case"]
    ) -> None:
        """The images are read here, once for any number of searches."""
        liked, self.liked_files = _read(store, like)
        unliked, self.unliked_files = _read(store, unlike)
        if set(liked) & set(unliked):
            raise UsageError("A case cannot be both liked and unliked.")
        patients = {record.patient_key for record in store.cases.numbered([*liked, *unliked])}
        relatives = {number for key in patients if key for number in store.patients.cases_of(key)}
        for query in (*self.liked_files, *self.unliked_files):
            relatives.update(query.relatives)
        self.cases = Judged(tuple(liked), tuple(unliked), tuple(sorted(relatives)))
        self._encoded: tuple[Index, JudgedFiles] | None = None

    @property
    def has_files(self) -> bool:
        return bool(self.liked_files or self.unliked_files)

    def files(self, index: Index) -> JudgedFiles | None:
        """The images from outside, under this index's model. None if there are none."""
        if not self.has_files:
            return None
        if not self._encoded or self._encoded[0] is not index:
            queries = [*self.liked_files, *self.unliked_files]
            embeddings = Embeddings.joined([index.described(query)[1] for query in queries])
            is_liked = np.arange(len(queries)) < len(self.liked_files)
            thumbnail = queries[0].item.thumbnail() if queries[0].item else None
            self._encoded = index, JudgedFiles(embeddings, is_liked, thumbnail)
        return self._encoded[1]


def _read(store: Store, examples: Sequence["Input | Case"]) -> tuple[list[int], list[Query]]:
    """The numbers of those that are cases, and the others as queries."""
    numbers, files = [], []
    for example in examples:
        if isinstance(example, Case | str | os.PathLike) and _names_a_case(store, example):
            numbers.append(find_case(store, example).number)
            continue
        for given in queries_in([example]):
            for query in (resolve(store, entry) for entry in expanded(store, given)):
                if query.record and not query.item:
                    numbers.append(query.record.number)
                else:
                    files.append(query)
    return list(dict.fromkeys(numbers)), files


def _names_a_case(store: Store, example: Named) -> bool:
    """False for a file that is no case. What is neither is refused."""
    if isinstance(example, Case):
        return True
    name = os.fspath(example)
    if cases_named(store, name):
        return True
    if os.path.exists(name) or is_url(name):
        return False
    raise LikecaseError(
        f"{Entry(name).name} is neither the id nor the path of a case in "
        f"{store.database.folder}, and there is no such file."
    )
