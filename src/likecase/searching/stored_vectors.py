"""A method's stored vectors, loaded when they are first searched."""

from functools import cached_property

from likecase.arrays import IntArray
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.method import Method
from likecase.pipeline.quantising import is_quantised, load_sketches
from likecase.searching.index import Candidates, ExactIndex, Index
from likecase.searching.quantised_index import QuantisedIndex, QuantisedVectors
from likecase.store.store import Store


class StoredVectors:
    """It stays valid through changes of labels and patients, until a vector changes."""

    def __init__(self, store: Store, method: Method) -> None:
        self._store, self._method = store, method
        self._exact: Embeddings | None = None

    @cached_property
    def numbers(self) -> IntArray:
        """The cases that have a vector. Asking loads neither vectors nor the model."""
        return self._store.methods.encoded(self._method.name)

    def index(self) -> Index:
        """An index for the collection as it is now: quantised if it is large, and else exact."""
        if self._quantised:
            return QuantisedIndex(self._store, self._quantised)
        numbers, patients = self._store.cases.ordered(self.numbers)
        if self._exact is None:
            methods, name = self._store.methods, self._method.name
            rows, sizes = methods.vectors(name, numbers)
            self._exact = Embeddings(self._method, methods.model(name), rows, sizes)
        return ExactIndex(self._store, Candidates(numbers, self._exact, patients))

    @cached_property
    def _quantised(self) -> QuantisedVectors | None:
        store, method = self._store, self._method
        if not is_quantised(store, method):
            return None
        model, sketches = store.methods.model(method.name), load_sketches(store, method.name)
        return QuantisedVectors(method, model, self.numbers, sketches)
