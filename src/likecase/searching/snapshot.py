"""A collection's indexes, columns and what is learnt from them, kept while it is unchanged."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache, partial

from likecase.arrays import BoolArray, IntArray, Memory
from likecase.cases.labels import join_labels
from likecase.errors import LikecaseError, UsageError
from likecase.pipeline.catalogue import Catalogue
from likecase.pipeline.method import Method
from likecase.progress import counted, notify
from likecase.ranking.sketches import LARGE
from likecase.searching.by_labels import LabelModel, RouteModel
from likecase.searching.conditions import Where, parse_where
from likecase.searching.filters import column_values, matching
from likecase.searching.index import UNFINISHED, Index
from likecase.searching.lesions.adapting import QueryAdapter
from likecase.searching.lesions.forms import Mix
from likecase.searching.request import Judged
from likecase.searching.stored_vectors import StoredVectors
from likecase.searching.studies.grouping import Studies
from likecase.searching.studies.index import study_index
from likecase.searching.text.scores import TextSearch
from likecase.searching.topics.scoring import LearnedTopic, examples_of
from likecase.sources.tables.columns import column_name
from likecase.store.columns import Column
from likecase.store.store import LEARNT, Store
from likecase.store.studies import first_cases
from likecase.store.topics import StoredTopic

ANATOMY = ("anatomy", "organ", "body_part", "bodypartexamined", "region")


class Snapshot:
    """One revision of a collection. Its costly answers are cached."""

    def __init__(self, store: Store, catalogue: Catalogue, earlier: "Snapshot | None") -> None:
        self.store, self._catalogue = store, catalogue
        self.revision = store.revision()
        self._indexes: dict[str, Index] = {}
        self.vectors_revision: Hashable = self.revision[:2]
        """It stays the same while only labels, columns or topics change."""
        has_same_vectors = earlier and earlier.vectors_revision == self.vectors_revision
        self._stored: dict[str, StoredVectors] = (
            dict(earlier._stored) if earlier and has_same_vectors else {}
        )
        self.methods = lru_cache(8)(self._methods)
        self.index = lru_cache(None)(self._searchable)
        self.column = lru_cache(8)(self._column)
        self.adapter = lru_cache(2)(self._adapter)
        self.labelled_forms = lru_cache(2)(self._labelled_forms)
        self.label_model = lru_cache(2)(self._learn_labels)
        self.learned_topic = lru_cache(8)(self._learn_topic)
        self.route_model = lru_cache(2)(self._learn_routes)
        self.text = lru_cache(2)(self._text)
        self.studies = lru_cache(2)(self._studies)
        self.study_label_model = lru_cache(2)(self._learn_study_labels)
        self._matching = lru_cache(64)(partial(matching, store))

    @cached_property
    def topics(self) -> dict[str, StoredTopic]:
        return self.store.topics.all()

    @cached_property
    def _numbers(self) -> IntArray:
        return self.store.cases.numbers()

    @cached_property
    def study_of(self) -> IntArray:
        """By number, a value that is equal for the cases of one study."""
        return first_cases(self.store.database)

    @cached_property
    def size(self) -> int:
        return len(self.store.cases)

    @property
    def is_slow_to_load(self) -> bool:
        """Whether the collection is large, and none of its indexes is in memory yet."""
        return self.size >= LARGE and not self._indexes

    @cached_property
    def is_behind(self) -> bool:
        """Whether a run of indexing has left cases without their vectors, or is yet to end."""
        return any(
            (count := len(self._vectors(method).numbers)) < self.size
            and count < len(self.store.described(method.features_key))
            for method in self._catalogue.held()
        )

    @cached_property
    def has_one_patient(self) -> bool:
        """Whether all cases have one patient id. It is said once, the first time it matters."""
        if found := self.store.patients.are_one():
            notify(
                "Every case has the same patient id, as badly anonymised exports do, so the hits "
                "ignore patients. If these are several patients, name them in a manifest."
            )
        return found

    def matching(self, where: Where | None) -> BoolArray:
        """A mask, by number, of the cases that meet the conditions."""
        return self._matching(parse_where(where))

    def numbers_matching(self, where: Where | None) -> IntArray:
        """The cases that meet the conditions, in the order in which they were indexed."""
        return self._numbers[self.matching(where)[self._numbers]]

    def topic(self, name: str) -> StoredTopic:
        """A saved topic that still has an example."""
        if name not in self.topics:
            raise UsageError(
                f"There is no topic {name!r}. The topics are: {', '.join(self.topics) or 'none'}."
            )
        if not len(self.topics[name].members):
            raise LikecaseError(f"The examples of {name} have all been removed. Train it again.")
        return self.topics[name]

    def holding(self, methods: Sequence[Method], number: int) -> Index:
        """The index of the first of the methods that has this case."""
        features = self.store.features_of(number)
        return self.index(next((m for m in methods if m.features_key in features), methods[0]).name)

    def _methods(self, name: str | None) -> list[Method]:
        """The one named, which must be held, or all that are."""
        methods, held = self._catalogue.chosen([name] if name else []), self.store.methods.held()
        if (first := methods[0].name) not in held:
            raise UsageError(
                f"The collection holds {', '.join(held)}, not {first}. "
                f"Add it with: likecase index -c {self.store.database.folder} --method {first}"
            )
        return methods

    def _vectors(self, method: Method) -> StoredVectors:
        return self._stored.setdefault(method.name, StoredVectors(self.store, method))

    def _index(self, method: Method) -> Index:
        if method.name not in self._indexes:
            self._indexes[method.name] = self._vectors(method).index()
        return self._indexes[method.name]

    def _searchable(self, name: str) -> Index:
        """A method's index, unless it has no case to find."""
        index = self._index(self._catalogue.named(name))
        if not self.size:
            raise LikecaseError(f"{self.store.database.folder} holds no case.")
        if not len(index.numbers):
            raise LikecaseError(f"No case has a {name} vector yet. {UNFINISHED}")
        if left_out := self.size - len(index.numbers):
            notify(f"{name} leaves out {counted(left_out, 'case')} that it has no vector for.")
        return index

    def _column(self, name: str) -> Column:
        """A column. If there are saved topics, `topic` names those that a case is in."""
        if name != "topic" or not self.topics:
            return column_values(self.store, name)
        topics_of = defaultdict(list)
        for topic, stored in self.topics.items():
            for number in stored.members.tolist():
                topics_of[number].append(topic)
        cells = {number: join_labels(names) or "" for number, names in topics_of.items()}
        return Column.of(cells, self.store.cases.span)

    def _adapter(self, index: Index) -> QueryAdapter:
        return QueryAdapter(self.store, index.method, index.numbers)

    def _labelled_forms(self, index: Index) -> Mix:
        return Mix.of(self.store, index.numbers[self.column("label").codes[index.numbers] > 0])

    def _learn_labels(self, index: Index) -> LabelModel:
        return LabelModel(index, self.column("label"), self._memory(index, "labels"))

    def _memory(self, index: Index, of: str) -> Memory:
        return partial(self.store.derived_model, f"{LEARNT}{index.method.name} {of}")

    def _text(self, method: str | None) -> TextSearch:
        # Opening a method finds its weights, which a search among reports can do without.
        return TextSearch(self.store, partial(self.methods, method))

    def _studies(self, index: Index) -> tuple[Studies, Index]:
        """The studies of the cases that an index has, and an index of those."""
        studies = Studies(self.study_of, index.numbers)
        return studies, study_index(index, studies)

    def _learn_study_labels(self, index: Index) -> LabelModel:
        studies, of_studies = self.studies(index)
        return LabelModel(of_studies, studies.labels(self.column("label")))

    def _learn_routes(self, index: Index, columns: tuple[str, ...]) -> RouteModel:
        names = list(map(column_name, columns)) or self._usual_levels()
        memories = [self._memory(index, f"level {depth}") for depth in range(len(names))]
        return RouteModel(index, {name: self.column(name) for name in names}, memories)

    def _usual_levels(self) -> list[str]:
        """Modality and then anatomy, or else the topics, or else the labels."""
        held = self.store.cases.column_names()
        modality = ["modality"] if "modality" in held else []
        anatomy = [name for name in ANATOMY if name in held][:1]
        return modality + anatomy or ["topic" if len(self.topics) > 1 else "label"]

    def _learn_topic(
        self, index: Index, name: str, method: str | None, judged: Judged
    ) -> LearnedTopic:
        methods = self.methods(method or self.topic(name).method)
        held = list(map(self._index, methods))
        return LearnedTopic(index, held, examples_of(name, self.topics, judged))
