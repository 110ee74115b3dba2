"""The one place that decides whether a query gets a differential, and says why not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from likecase.ranking.label_prediction import FEWEST_PATIENTS
from likecase.ranking.learned import Gap
from likecase.searching.lesions.adapting import form_of
from likecase.searching.lesions.pairing import FAIR_SHARE, doubt_about, mismatch
from likecase.searching.queries import Query
from likecase.searching.request import Request
from likecase.searching.scoring import LikelyLabel
from likecase.searching.snapshot import Snapshot


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is known of one search by labels."""

    snapshot: Snapshot
    images: Sequence[tuple[Query, Request]]
    """The query as it was searched for, or each image of a study."""
    likely: Sequence[LikelyLabel]
    """The differential that would be given."""
    gap: Gap | None
    """What the labels lack, if they cannot speak to this query."""
    is_unlike: bool
    """Whether the query is unlike everything in the collection."""


def reason_to_withhold(evidence: Evidence) -> str | None:
    """A sentence on why no probability would hold. None if the differential can be given."""
    return next(filter(None, (check(evidence) for check in _CHECKS)), None)


def _unlike_any_case(evidence: Evidence) -> str | None:
    return "The query is unlike anything in this collection." if evidence.is_unlike else None


def _of_another_form(evidence: Evidence) -> str | None:
    reasons = (
        mismatch(form_of(query), evidence.snapshot.labelled_forms(request.index), request)
        for query, request in evidence.images
    )
    return next(filter(None, reasons), None)


def _in_an_unsure_box(evidence: Evidence) -> str | None:
    proposals = [query.proposal for query, _ in evidence.images if query.proposal]
    if proposals and len(evidence.images) > 1:
        return (
            "The study's lesions are not marked. Mark them in a manifest, or search by one image."
        )
    return doubt_about(proposals[0]) if proposals else None


def _a_study_among_single_cases(evidence: Evidence) -> str | None:
    if len(evidence.images) == 1:
        return None
    _, request = evidence.images[0]
    _, sizes = np.unique(evidence.snapshot.study_of[request.index.numbers], return_counts=True)
    if np.mean(sizes > 1) >= FAIR_SHARE:
        return None
    return (
        "The query is a study of several images, but the labels were learnt from single ones. "
        "Search for each image on its own."
    )


def _gap_in_labels(evidence: Evidence) -> str | None:
    return _GAPS[evidence.gap] if evidence.gap else None


_GAPS = {
    Gap.RARE_LABELS: (
        f"Most cases like the query have a label that fewer than {FEWEST_PATIENTS} patients share, "
        "which is too few to learn from. If the labels are free text, group them into categories."
    ),
    Gap.UNLABELLED_KIND: (
        "The query is like cases that have no label, and unlike those that have one. "
        "Label some of its hits."
    ),
}

_CHECKS: Sequence[Callable[[Evidence], str | None]] = (
    _of_another_form,
    _unlike_any_case,
    _in_an_unsure_box,
    _a_study_among_single_cases,
    _gap_in_labels,
)
"""The first that objects gives the reason."""
