"""Labelled queries from a manifest, which search a whole collection."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from likecase.cases.labels import Labels, join_labels, split_labels
from likecase.errors import LikecaseError, UnreadableError, UsageError
from likecase.evaluation.protocols import Described, ExternalImage, LabelledQuery
from likecase.pipeline.method import Method
from likecase.progress import notify, progress
from likecase.searching.filters import column_values
from likecase.searching.lesions.adapting import QueryAdapter, form_of
from likecase.searching.queries import Query, resolve
from likecase.searching.studies.grouping import study_labels
from likecase.sources.entry import Entry
from likecase.sources.tables.columns import column_name, comparable
from likecase.store.store import Store


@dataclass
class ManifestQueries:
    queries: list[LabelledQuery] = field(default_factory=list)
    indexed: list[int] = field(default_factory=list)
    """The stored cases that a query is, or is a copy of. They are held out of the collection."""
    with_patient_id: set[str] = field(default_factory=set)
    """The ids of the queries whose patient is known."""
    unreadable: dict[str, str] = field(default_factory=dict)


def read_queries(
    store: Store,
    searches: Sequence[Sequence[Entry]],
    methods: Sequence[Method],
    label: str,
    *,
    include_same_patient: bool,
) -> ManifestQueries:
    """Read and describe the searches that have a value in the column `label`.

    A search is one image, or all those of a study.
    """
    column = column_name(label)
    if not any(column in entry.facts for entries in searches for entry in entries):
        raise LikecaseError(f"The queries have no column {column!r} to be scored by.")
    spellings = Spellings(column_values(store, column).label_counts())
    found, patients = ManifestQueries(), dict[object, int]()
    adapters = {
        method: QueryAdapter(store, method, store.described(key))
        for key, method in {method.features_key: method for method in methods}.items()
    }
    with progress("Reading queries", len(searches)) as advance:
        for place, entries in enumerate(searches, 1):
            advance(1)
            cells = [join_labels(spellings.of(entry.facts.get(column))) for entry in entries]
            if not (labels := split_labels(study_labels(cells))):
                continue
            id, members = f"query-{place}", []
            for entry in entries:
                try:
                    query = resolve(store, entry)
                except UnreadableError as error:
                    notify(found.unreadable.setdefault(entry.name, str(error)))
                    break
                _check_kind(entry, query, methods)
                patient = patients.setdefault(query.patient or place, len(patients))
                excluded = query.itself + query.copies
                excluded += [] if include_same_patient else query.relatives
                number = query.record.number if query.record else 0
                image = _described(store, entry, query, adapters)
                members.append(
                    LabelledQuery(id, labels, patient, excluded, number, image, cells=entry.facts)
                )
                found.indexed += _same_case(store, query)
                found.with_patient_id |= {id} if query.patient else set()
            else:
                excluded = [number for member in members for number in member.excluded]
                found.queries.append(replace(members[0], excluded=excluded, members=members))
    return found


class Spellings:
    """Spells a query's labels as the collection does, whatever their letter case."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._known: dict[str, list[str]] = defaultdict(list)
        for label in labels:
            self._known[comparable(label)].append(label)

    def of(self, cell: str | None) -> Labels:
        return tuple(sorted(set(map(self._spelt, split_labels(cell)))))

    def _spelt(self, label: str) -> str:
        alike = self._known.get(comparable(label), [label])
        return label if label in alike else alike[0]


def _same_case(store: Store, query: Query) -> list[int]:
    """The stored cases that a query is: itself, and any file with the same pixels and lesion."""
    content = query.item.content() if query.item else query.record and query.record.content
    copies = [one.number for one in store.cases.numbered(query.copies) if one.content == content]
    return (query.itself if query.record else []) + copies


def _check_kind(entry: Entry, query: Query, methods: Sequence[Method]) -> None:
    if query.record and not query.item:
        return  # Its stored descriptors serve.
    for method in methods:
        if query.kind not in method.takes:
            raise UsageError(
                f"{entry.name} is a {query.kind}, which {method.name} cannot be scored on."
            )


def _described(
    store: Store, entry: Entry, query: Query, adapters: Mapping[Method, QueryAdapter]
) -> ExternalImage | None:
    """None for a stored case whose stored descriptors serve."""
    adapted = {method: adapt(entry, query) for method, adapt in adapters.items()}
    if not any(one.item or one.is_compared_whole for one in adapted.values()):
        return None
    described, thumbnail = {}, None
    for method, one in adapted.items():
        if one.item:
            descriptors, fingerprint = method.describe(one.item), one.item.fingerprint()
            thumbnail = one.proposal.picture if one.proposal else one.item.thumbnail()
        else:
            [descriptors] = store.descriptors(method.features_key, one.itself[:1])
            [fingerprint] = store.fingerprints(one.itself[:1])
        described[method.features_key] = Described(
            descriptors, fingerprint, form_of(one), one.proposal, one.is_compared_whole
        )
    return ExternalImage(described, thumbnail, entry if entry.annotation else None)
