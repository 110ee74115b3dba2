"""The best and the worst queries of an evaluation, in pictures."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from likecase.cases.labels import join_labels
from likecase.evaluation.gallery import Outcome
from likecase.evaluation.protocols import LabelledQuery
from likecase.results.pages import inline

EXAMPLES = 4

Scored = tuple[LabelledQuery, Outcome]


def best_and_worst(
    queries: Sequence[LabelledQuery],
    outcomes: Sequence[Outcome],
    cases: Mapping[int, tuple[str, str]],
    thumbnail: Callable[[int], bytes | None],
) -> dict[str, list[dict[str, Any]]]:
    """The searches with the highest and the lowest average precision, as the report shows them."""

    def search(query: LabelledQuery, outcome: Outcome) -> dict[str, Any]:
        picture = query.image.thumbnail if query.image else thumbnail(query.number)
        return {
            "query": _tile(query.id, join_labels(query.labels), picture),
            "precision": outcome.measures[0],
            "hits": [_tile(*cases[hit], thumbnail(hit)) for hit in outcome.first.tolist()],
        }

    ordered = sorted(zip(queries, outcomes, strict=True), key=lambda pair: -pair[1].measures[0])
    half = (len(ordered) + 1) // 2
    return {
        "Best": [search(*pair) for pair in _one_a_patient(ordered[:half])],
        "Worst": [search(*pair) for pair in _one_a_patient(ordered[half:][::-1])],
    }


def _one_a_patient(ordered: Sequence[Scored]) -> list[Scored]:
    firsts: dict[int, Scored] = {}
    for query, outcome in ordered:
        firsts.setdefault(query.patient, (query, outcome))
    return list(firsts.values())[:EXAMPLES]


def _tile(id: str, label: str | None, picture: bytes | None) -> dict[str, Any]:
    return {"id": id, "label": label, "picture": inline(picture)}
