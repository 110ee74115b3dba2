"""A method's vectors in memory, as they were at one revision of the collection."""

from functools import cached_property

import numpy as np

from likecase.arrays import BoolArray, FloatArray
from likecase.encoding.training import Encoder
from likecase.errors import LikecaseError
from likecase.methods import Method, describe
from likecase.progress import counted, notify
from likecase.searching.queries import Query
from likecase.store.store import Store

UNFINISHED = "Run `likecase index` again, with their files in place, to finish them."


class Index:
    def __init__(self, store: Store, method: Method) -> None:
        self.store, self.method = store, method
        everyone = store.cases.roster()
        self.cases = everyone[store.encoded(method.name, everyone.numbers)]
        if not len(everyone):
            raise LikecaseError(f"{store.database.folder} holds no case.")
        if not len(self.cases):
            raise LikecaseError(f"No case has a {method.name} vector yet. {UNFINISHED}")
        if left_out := len(everyone) - len(self.cases):
            notify(f"{method.name} leaves out {counted(left_out, 'case')}. {UNFINISHED}")
        self.vectors = store.vectors(method.name, self.cases.numbers)
        self.score = method.ranking(self.vectors)

    @cached_property
    def has_one_patient(self) -> bool:
        if len(self.cases) < 2 or np.ptp(self.cases.patients):
            return False
        notify(
            "Every case has the same patient id, as badly anonymised exports do, so the hits "
            "ignore patients. If these are several patients, name them in a manifest."
        )
        return True

    def among(self, numbers: list[int]) -> BoolArray:
        return np.isin(self.cases.numbers, numbers)

    def vector(self, query: Query) -> FloatArray:
        if query.picture:
            if self.method.features_key != self.store.methods()[self.method.name].features:
                raise LikecaseError(
                    f"The features of {self.method.name} are no longer those that the collection "
                    "was built with. Restore them, or run `likecase index` to compute all anew."
                )
            vector: FloatArray = self._encode([describe(self.method.features, query.picture)])[0]
            return vector.astype(np.float32)
        stored = self.vectors[self.among(query.itself)]
        if not len(stored):
            raise LikecaseError(f"The query has no {self.method.name} vector yet. {UNFINISHED}")
        return np.asarray(stored[0])

    @cached_property
    def _encode(self) -> Encoder:
        return self.method.encoding.encoder(self.store.model(self.method.name))
