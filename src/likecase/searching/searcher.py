"""Pick the method for a query, and keep its index while the collection is unchanged."""

from collections.abc import Callable
from functools import lru_cache

from likecase.catalogue import Catalogue
from likecase.errors import UsageError
from likecase.hits import Hits
from likecase.searching.filters import matching
from likecase.searching.index import Index
from likecase.searching.queries import Query, resolve
from likecase.searching.rules import Rules
from likecase.searching.search import search
from likecase.sources.entry import Entry
from likecase.store.store import Store


class Searcher:
    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store, self._catalogue = store, catalogue
        self._indexes: dict[str, tuple[object, Index]] = {}

    def answering(self, rules: Rules) -> Callable[[Entry], Hits]:
        """What the rules make of a collection is worked out once for any number of queries."""
        store, held = self._store, self._store.methods()
        methods = self._catalogue.chosen([rules.method] if rules.method else [])
        if (first := methods[0]).name not in held:
            raise UsageError(
                f"The collection holds {', '.join(held)}, not {first.name}. "
                f"Add it with: likecase index -c {store.database.folder} --method {first.name}"
            )
        if not rules.learned:
            first.note_unused_metric()
        allowed = lru_cache(4)(
            lambda index: matching(store, index.cases.numbers, rules.where or {})
        )

        def fitting(query: Query) -> str:
            for method in methods:
                stored = query.record and method.features_key in store.features_of(
                    query.record.number
                )
                if stored or query.kind in (method.takes or ("vector",)):
                    return method.name
            names = " or ".join(method.name for method in methods)
            raise UsageError(f"The query is a {query.kind}, which {names} cannot search for.")

        def answer(entry: Entry) -> Hits:
            with store.database.transaction():
                query = resolve(store, entry)
                index = self.index(fitting(query))
                return search(index, entry.name, query, allowed(index), rules)

        return answer

    def index(self, method: str) -> Index:
        revision = self._store.revision()
        known, index = self._indexes.get(method, (None, None))
        if index is None or known != revision:
            index = Index(self._store, self._catalogue.named(method))
            self._indexes[method] = revision, index
        return index

    def forget(self) -> None:
        self._indexes.clear()
