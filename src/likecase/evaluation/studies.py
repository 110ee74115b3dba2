"""Evaluate studies as queries and as hits, with or without their words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from likecase import limits
from likecase.cases.text import LABEL, CaseText
from likecase.errors import UsageError
from likecase.evaluation.gallery import Gallery
from likecase.evaluation.manifest_queries import ManifestQueries
from likecase.evaluation.protocols import LabelledQuery, Split
from likecase.evaluation.rankings import GalleryRanker, fitted_index
from likecase.features.text.keywords import unquoted
from likecase.pipeline.embeddings import Embeddings
from likecase.pipeline.fitting import Fitter
from likecase.pipeline.method import Method
from likecase.searching.conditions import one_or_many
from likecase.searching.index import Candidates, ExactIndex, Index
from likecase.searching.request import EncodedQuery, Request
from likecase.searching.scoring import Scoring
from likecase.searching.studies.grouping import Studies
from likecase.searching.studies.index import StudyIndex, averaged
from likecase.searching.text.scores import TextSearch
from likecase.searching.text.scoring import WordScoring
from likecase.sources.tables.columns import column_name
from likecase.store.cases import CaseSet
from likecase.store.columns import Column
from likecase.store.store import Store
from likecase.store.studies import first_cases


class StudySet:
    """Some cases, and their studies."""

    def __init__(self, store: Store, cases: CaseSet) -> None:
        self._cases, self.study_of = cases, first_cases(store.database)
        self.studies = Studies(self.study_of, cases.numbers)
        cells = zip(cases.numbers.tolist(), cases.labels, strict=True)
        labels = Column.of({number: cell for number, cell in cells if cell}, store.cases.span)
        named = cases[np.isin(cases.numbers, self.studies.numbers)]
        own_labels = self.studies.labels(labels).at(named.numbers)
        self.as_cases = CaseSet(named.numbers, named.patients, own_labels)
        """Each study as the case that names it, with the study's labels."""

    def cases_of(self, studies: CaseSet) -> CaseSet:
        members, _ = self.studies.members(studies.numbers)
        return self._cases[np.isin(self._cases.numbers, members)]

    def against_studies(self, manifest: ManifestQueries) -> ManifestQueries:
        """The same queries, with the whole study of each case that is left out or held out."""
        of = self.studies.of
        queries = [replace(one, excluded=of(one.excluded).tolist()) for one in manifest.queries]
        return replace(manifest, queries=queries, indexed=of(manifest.indexed).tolist())


def searched_columns(store: Store, named: Sequence[str] | None, answer: str) -> list[str]:
    """The columns whose text is searched: those named, or all but the one that is scored by."""
    held = [LABEL, *store.cases.column_names()]
    if named is None:
        return [name for name in held if name != column_name(answer)]
    columns = [column_name(name) for name in one_or_many(named) if name]
    if unknown := [name for name in columns if name not in held]:
        raise UsageError(f"There is no column {unknown[0]!r}, only {', '.join(held)}.")
    if column_name(answer) in columns:
        raise UsageError(f"{answer} is the answer, so its text cannot be used as well.")
    return columns


@dataclass(frozen=True)
class StudyWords:
    search: TextSearch
    columns: Sequence[str]
    """A study's cells in these are the words of its query."""


def study_words(
    store: Store,
    methods: Sequence[Method],
    text_from: Sequence[str],
    text_in: Sequence[str] | None,
    answer: str,
) -> StudyWords:
    search = TextSearch(store, lambda: methods, searched_columns(store, text_in, answer))
    return StudyWords(search, searched_columns(store, text_from, answer))


@dataclass(frozen=True)
class StudyRanker(GalleryRanker):
    """The galleries and the queries are a StudySet's `as_cases`."""

    studies: StudySet
    words: StudyWords | None

    def fitter(self, split: Split) -> Fitter:
        return Fitter(self.store, self.studies.cases_of(split.cases))

    def _index(self, gallery: Gallery, fitter: Fitter, method: Method) -> Index:
        cases = self.studies.cases_of(gallery.cases)
        studies = Studies(self.studies.study_of, cases.numbers)
        index = StudyIndex(fitted_index(self.store, fitter, method, cases), studies)
        numbers, patients = gallery.cases.numbers, gallery.cases.patients
        return ExactIndex(self.store, Candidates(numbers, index.embeddings(numbers), patients))

    def _requests(
        self, index: Index, queries: Sequence[LabelledQuery]
    ) -> Iterator[tuple[LabelledQuery, Request]]:
        for query in queries:
            if query.members:
                descriptors = self._descriptors(query.members, index.method)
            else:
                members, _ = self.studies.studies.members([query.number])
                descriptors = self.store.descriptors(index.method.features_key, members)
            sizes = np.array([len(descriptors)])
            mean = averaged(Embeddings.of(index.method, index.model, descriptors), sizes)
            request = Request(
                index=index,
                query=EncodedQuery(descriptors[0], mean, None),
                eligible=index.has & ~index.mask(query.excluded),
                find_copies=self.find_copies,
                own=query.excluded,
            )
            yield query, request

    def _with_words(self, query: LabelledQuery, request: Request, scoring: Scoring) -> Scoring:
        if not (self.words and (text := self._text(query, self.words.columns))):
            return scoring
        studies = self.studies.studies
        found = self.words.search.scores(text, studies.cases_in(request.eligible))
        return WordScoring(request, studies.highest(found.scores), scoring)

    def _text(self, study: LabelledQuery, columns: Sequence[str]) -> str:
        """Its cases' distinct cells. A quotation in a report is not meant as a phrase."""
        if study.members:
            cells = [
                row.cells[name] for row in study.members for name in columns if name in row.cells
            ]
        else:
            records = self.store.cases.numbered(self.studies.studies.members([study.number])[0])
            cells = [cell for one in records for cell in CaseText.of(one, columns).own.values()]
        return unquoted("\n\n".join(dict.fromkeys(cells)))[: limits.QUERY_CHARACTERS]
