"""The numbers behind the paper's tables and figures."""

import timeit
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from likecase.arrays import FloatArray
from likecase.encoding.dictionary import Dictionary
from likecase.encoding.pruning import PrunedDictionary
from likecase.encoding.training import Training
from likecase.evaluation.paper.plan import COMPARED, CONTROLS, FIGURE_12, FIGURE_13
from likecase.evaluation.statistics import holm, intervals, p_values
from likecase.evaluation.sweeps import tuned_by_seed
from likecase.evaluation.trials import Trials
from likecase.ranking.neighbours import best, euclidean

TIMED = PrunedDictionary(words=1000, latent_topics=300, links=0.3)


def accuracy(trials: Trials) -> dict[str, dict[str, Any]]:
    """Table 2: each method at its best settings, and how far PD-LST is ahead of it."""
    tuned = {name: tuned_by_seed(trials, _places(trials, name))[0] for name in COMPARED}
    firsts = np.stack([by_seed.mean(0)[:, 0] for by_seed in tuned.values()], 1)
    leads = firsts[:, [COMPARED.index("pd-lst")]] - firsts
    others = np.array(COMPARED) != "pd-lst"
    p = np.ones(len(COMPARED))
    p[others] = holm(p_values(leads[:, others], trials.patients)[:, None])[:, 0]
    bounds, lead_bounds = intervals(firsts, trials.patients), intervals(leads, trials.patients)
    return {
        name: {
            "p@1": float(firsts[:, n].mean()),
            "interval": bounds[n].tolist(),
            "by_seed": by_seed[:, :, 0].mean(1).tolist(),
            "p@10": float(by_seed[:, :, -1].mean()),
            "settings_tried": len(_places(trials, name)) // len(by_seed),
            "lead": float(leads[:, n].mean()),
            "lead_interval": lead_bounds[n].tolist(),
            "p": float(p[n]),
        }
        for n, (name, by_seed) in enumerate(tuned.items())
    }


def by_size(trials: Trials) -> dict[str, list[list[float]]]:
    """Fig. 12: by method and dictionary size, the precision at each k of the best settings."""
    found = {}
    for name in (*FIGURE_12, *CONTROLS):
        size = "clusters" if name in ("fisher", "vlad") else "words"
        groups = _grouped(trials, _places(trials, name), size).values()
        found[name] = [tuned_by_seed(trials, places)[0].mean((0, 1)).tolist() for places in groups]
    return found


def refined(trials: Trials) -> dict[str, list[list[float]]]:
    """Fig. 13: by way of ranking, the precision at each k on all words and on the pruned."""
    return {
        way: [trials.precision(_places(trials, name)).mean((0, 1)).tolist() for name in names]
        for way, names in FIGURE_13.items()
    }


def by_setting(trials: Trials, name: str, words: int | None = None) -> dict[float, list[float]]:
    """Figs. 6–9: the lowest, mean and highest p@1 over the other settings, as means over seeds."""
    firsts = trials.right[:, :, 0].mean(1)
    places = [n for n, m in enumerate(trials.methods) if words in (None, m.settings["words"])]
    found = {}
    for value, group in _grouped(trials, places, name).items():
        seeds = [firsts[same] for same in _grouped(trials, group, "seed").values()]
        found[value] = np.mean([(row.min(), row.mean(), row.max()) for row in seeds], 0).tolist()
    return found


def timings(bags: Training, sizes: Sequence[int]) -> dict[str, Any]:
    """Tables 3 and 4, in seconds for all cases."""
    fresh = Training(bags.descriptors, bags.patients)

    def seconds(work: Callable[[], object], repeats: int = 1) -> float:
        return min(timeit.repeat(work, number=1, repeat=repeats))

    def retrieval(kind: Dictionary) -> float:
        score = euclidean(vectors := fresh_vectors(kind))
        return seconds(lambda: [best(score(query[None])[0], 11) for query in vectors], 3)

    def fresh_vectors(kind: Dictionary) -> FloatArray:
        return kind.encoder(fresh.fitted(kind))(fresh.descriptors)

    # Each stage finds those before it fitted.
    stages = {
        "dictionary": seconds(lambda: fresh.fitted(Dictionary.step_of(TIMED))),
        "pruning": seconds(lambda: fresh.fitted(TIMED)),
        "histograms": seconds(lambda: fresh_vectors(TIMED)),
        "similarity": retrieval(TIMED),
    }
    searches = {m: [retrieval(Dictionary(m)), retrieval(PrunedDictionary(m))] for m in sizes}
    return {"cases": len(fresh.descriptors), "stages": stages, "retrieval": searches}


def _places(trials: Trials, name: str) -> list[int]:
    return [n for n, method in enumerate(trials.methods) if method.name == name]


def _grouped(trials: Trials, places: Iterable[int], setting: str) -> dict[Any, list[int]]:
    groups: dict[Any, list[int]] = {}
    for place in places:
        groups.setdefault(trials.methods[place].settings[setting], []).append(place)
    return groups
