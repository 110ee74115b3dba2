"""Find a lesion in an unmarked picture, by what a collection's own annotations teach.

Some hundreds of lesions are its examples. Their patients are dealt into folds, and one detector is
trained without each fold. That tells how often the finder is right on a patient whom it has not
seen, and gives each of those patients a detector that they have not taught.
"""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from likecase.arrays import Array, FloatArray, IntArray, Model
from likecase.cases.grouping import linked
from likecase.cases.overview import Overview, like_an_overview
from likecase.features.network.network import Network
from likecase.features.network.survey import Survey
from likecase.parallel import threaded
from likecase.pipeline.method import Method
from likecase.progress import progress
from likecase.ranking.calibration import IndependentLabels
from likecase.ranking.detector import (
    Detector,
    best_box,
    coverage,
    is_centred_in,
    train,
    with_surround,
)
from likecase.store.cases import codes
from likecase.store.lesions import FINDER
from likecase.store.parts import Numbers
from likecase.store.store import Store

FOLDS = 5
FEWEST_PATIENTS = 10
MOST_EXAMPLES = 600
CONSIDERED = 20_000
"""Of how many lesions the examples are chosen."""
STALE = 0.1
"""The examples are renewed when this share of them would be new."""
FAINT = 0.8
"""A score below this share of the lowest that an example got is taken to be no lesion."""
FALSE_ALARMS = 0.04
"""The share of the examples' own pictures that would be taken for unfamiliar."""


class Found(NamedTuple):
    picture: int
    """Which of the pictures it is in."""
    box: FloatArray
    """Left, top, width and height, as shares of that picture."""
    score: float
    """The detectors' highest within the box."""
    chance: float
    """How often a box with such a score was centred in the lesion, for unseen patients."""
    is_familiar: bool
    """Whether the whole picture is like those that the finder has learnt from."""


class LesionFinder:
    def __init__(self, store: Store, network: Network, key: str, numbers: IntArray) -> None:
        """`numbers` are its examples: the cases that have a survey under this key of features."""
        self._store, self._network, self._key = store, network, key
        self._numbers, self._patients = _with_patients(store, numbers)
        self._folds = self._patients % FOLDS
        self._trained_without = lru_cache(2)(self._train_without)

    @classmethod
    def of(cls, store: Store, method: Method) -> LesionFinder | None:
        """None if the method has no network, or too few patients have lesions to learn from."""
        numbers = store.lesions.surveyed(method.features_key)
        if not (isinstance(method.features, Network) and len(numbers)):
            return None
        finder = cls(store, method.features, method.features_key, numbers)
        return finder if finder._patients.max() + 1 >= FEWEST_PATIENTS else None

    @property
    def hit_rate(self) -> float:
        """How often its box is centred in the lesion of a patient whom it has not seen."""
        return float(self._model["hit_rate"])

    def find(self, images: Sequence[Image.Image], excluded: Numbers) -> Found:
        """The likeliest lesion in a picture or in slices. The `excluded` cases teach nothing."""
        model, is_excluded = self._model, np.isin(self._numbers, excluded)
        detectors = self._detectors(is_excluded)
        surveys = list(threaded(partial(Survey.of, self._network), map(like_an_overview, images)))
        boxes, peaks = [], []
        for survey in surveys:
            patches = with_surround(survey.tokens)
            box, peak = best_box(np.mean([detector(patches) for detector in detectors], 0))
            boxes.append(survey.in_picture(box))
            peaks.append(peak)
        best = int(np.argmax(peaks))
        calibration = IndependentLabels(model["slope"], model["intercept"])
        [chance] = calibration(_log_odds(np.array(peaks[best])))
        if peaks[best] < FAINT * model["least_score"]:
            chance = 0  # The calibration has seen no such score, and would only guess.
        likeness = (model["embeddings"][~is_excluded] @ surveys[best].embedding).max(initial=-1)
        is_familiar = bool(likeness >= model["familiar"])
        return Found(best, boxes[best], peaks[best], float(chance), is_familiar)

    def can_do_without(self, excluded: Numbers) -> bool:
        """Whether enough patients are left to learn from."""
        left = self._patients[~np.isin(self._numbers, excluded)]
        return len(np.unique(left)) >= FEWEST_PATIENTS - 1

    def _detectors(self, is_excluded: Array) -> list[Detector]:
        """Those that none of these examples has taught."""
        folds = np.unique(self._folds[is_excluded]).tolist()
        if len(folds) > 1:
            return [self._trained_without(tuple(np.unique(self._patients[is_excluded]).tolist()))]
        stacked = [self._model[name] for name in Detector._fields]
        return [Detector(*(array[fold] for array in stacked)) for fold in folds or range(FOLDS)]

    def _train_without(self, patients: tuple[int, ...]) -> Detector:
        maps, targets, _ = self._examples()
        return train(maps, targets, np.flatnonzero(~np.isin(self._patients, patients)))

    @cached_property
    def _model(self) -> Model:
        """It is kept in the collection until an example is removed, changed or given another id."""
        state = hashlib.sha256(np.stack([self._numbers, self._patients]).tobytes()).digest()
        return self._store.derived_model(FINDER + self._key, state, self._fit)

    def _fit(self) -> Model:
        maps, targets, boxes = self._examples()
        others = [np.flatnonzero(self._folds != fold) for fold in range(FOLDS)]
        with progress("Learning where lesions lie"):
            detectors = list(threaded(partial(train, maps, targets), others))
        peaks, hits = [], []
        for patches, lesion, fold in zip(maps, boxes, self._folds, strict=True):
            box, peak = best_box(detectors[fold](patches))
            peaks.append(peak)
            hits.append(is_centred_in(box, lesion))
        calibration = IndependentLabels.fit(
            _log_odds(np.c_[peaks]), np.c_[hits], np.ones(len(hits))
        )
        embeddings = np.array(self._field("embedding"))
        likeness = embeddings @ embeddings.T
        likeness[self._patients[:, None] == self._patients] = -1
        model = dict(
            zip(Detector._fields, map(np.array, zip(*detectors, strict=True)), strict=True)
        )
        return model | {
            "slope": calibration.slopes,
            "intercept": calibration.intercepts,
            "hit_rate": np.array(np.mean(hits)),
            "least_score": np.array(min(peaks)),
            "embeddings": embeddings,
            # Among copies the usual likeness is 1, which rounding must not put out of reach.
            "familiar": np.array(np.quantile(likeness.max(1), FALSE_ALARMS, method="lower") - 1e-5),
        }

    def _examples(self) -> tuple[Array, FloatArray, list[Array]]:
        """Their patches, how much of each patch is lesion, and their boxes."""
        maps, boxes = np.array(list(map(with_surround, self._field("")))), self._field("box")
        return maps, np.array([coverage(box, *maps.shape[1:3]) for box in boxes]), boxes

    def _field(self, name: str) -> list[Array]:
        return self._store.lesions.survey_field(self._key, self._numbers, name)


def learn_lesions(store: Store, method: Method) -> None:
    """Bring a method's examples and its finder up to date, if most of the cases are lesions."""
    network, key = method.features, method.features_key
    if not isinstance(network, Network):
        return
    with store.database.transaction(write=True):
        numbers = store.lesions.with_overviews()
        if 2 * len(numbers) <= len(store.cases) or key != network.key:
            return
        wanted, held = _examples_among(store, numbers), store.lesions.surveyed(key)
        if len(new := np.setdiff1d(wanted, held)) > STALE * len(held):
            store.lesions.drop_surveys(key, np.setdiff1d(held, wanted))
            _survey(store, network, new)
        if finder := LesionFinder.of(store, method):
            _ = finder.hit_rate  # It is trained now, so that no search has to wait for that.


def _examples_among(store: Store, numbers: IntArray) -> IntArray:
    """Every patient's first lesion, then their second, and so on. None if the patients are few."""
    numbers, patients = _with_patients(store, store.cases.ordered(numbers, CONSIDERED)[0])
    if patients.max() + 1 < FEWEST_PATIENTS:
        return numbers[:0]
    seen, turns = Counter[int](), []
    for patient in patients.tolist():
        turns.append(seen[patient])
        seen[patient] += 1
    return numbers[np.argsort(turns, kind="stable")[:MOST_EXAMPLES]]


def _survey(store: Store, network: Network, numbers: IntArray) -> None:
    def fields_of(overview: Overview) -> Model:
        survey = Survey.of(network, overview.image)
        box = survey.on_grid(overview.box)
        return {"": survey.tokens, "box": box, "embedding": survey.embedding}

    with progress("Looking at the lesions' pictures", len(numbers)) as advance:
        surveys = threaded(fields_of, store.lesions.overviews(numbers))
        for number, fields in zip(numbers.tolist(), surveys, strict=True):
            store.lesions.save_survey(network.key, number, fields)
            advance(1)


def _with_patients(store: Store, numbers: Numbers) -> tuple[IntArray, IntArray]:
    """The cases in order of content, and their patients. The lesions of one picture share one."""
    ordered, patients = store.cases.ordered(numbers)
    pictures = codes(record.pixels for record in store.cases.paged(ordered))
    # One id for every case, as a badly anonymised export has, tells nothing.
    return ordered, pictures if store.patients.are_one() else linked(patients, pictures)


def _log_odds(scores: FloatArray) -> FloatArray:
    bounded = scores.astype(float).clip(1e-4, 1 - 1e-4)
    return np.asarray(np.log(bounded / (1 - bounded)))
