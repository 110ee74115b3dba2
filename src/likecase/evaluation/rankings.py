"""Rank a gallery for each of its queries."""

from collections.abc import Iterator, Sequence

import numpy as np

from likecase.arrays import IntArray
from likecase.evaluation.gallery import Gallery, Prediction
from likecase.evaluation.protocols import LabelledQuery
from likecase.parallel import batched
from likecase.pipeline.embeddings import Embeddings
from likecase.ranking.label_prediction import FEWEST_PATIENTS
from likecase.ranking.learned import LabelRanker
from likecase.ranking.neighbours import best_among
from likecase.store.store import Store


def rankings(
    store: Store, gallery: Gallery, space: Embeddings, scored_labels: Sequence[str] | None
) -> Iterator[tuple[LabelledQuery, IntArray, Prediction | None]]:
    """Each query's full ranking, as places in the gallery, and its prediction if learned."""
    cases, method = gallery.cases, space.method
    key, names = method.features_key, gallery.labels.names
    learner = None
    if scored_labels is not None and len(names) > 1:
        learner = LabelRanker(
            space.points, cases.labels, cases.patients, method.ranking.label_metric
        )
    code_of = {name: code for code, name in enumerate(names)}
    scored = [code_of.get(name, -1) for name in scored_labels or ()]
    size = min(512, max(1, 2**24 // len(cases))) if space.is_flat else 16
    for batch in batched(gallery.queries, size):
        stored = iter(store.descriptors(key, [q.number for q in batch if not q.image]))
        descriptors = [q.image.descriptors[key] if q.image else next(stored) for q in batch]
        queries = Embeddings.of(method, space.model, descriptors)
        for n, (query, scores) in enumerate(zip(batch, space.scores(queries), strict=True)):
            excluded, prediction = np.isin(cases.numbers, query.excluded), None
            if learner:
                chances = learner.probabilities(queries.points[n], excluded)
                scores = learner.scores(queries.points[n], chances, scores, excluded)
                best = int(chances.argmax())
                is_backed = learner.patients_with(best, excluded) >= FEWEST_PATIENTS
                stated = float(chances[best]) if is_backed else None
                prediction = Prediction(names[best], stated, np.append(chances, 0)[scored])
            else:
                scores = method.reranked(scores, space.vectors, ~excluded)
                if scored_labels is not None:
                    prediction = Prediction(names[0], None, np.array([1.0, 0.0])[scored])
            yield query, best_among(scores, ~excluded, len(cases)), prediction
