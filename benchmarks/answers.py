"""How often likecase answers when it should not, and what feedback and topics reach.

Usage: python benchmarks/answers.py DATA --cache FOLDER [--limit N] [--only TABLE]...

All tables are of `teaching-file`, whose collection stays in the cache folder.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from samples import manifest, sample
from timing import arguments

import likecase
from likecase.encoding.training import Training
from likecase.pipeline.embeddings import Embeddings
from likecase.ranking.neighbours import best_among
from likecase.ranking.out_of_distribution import least_usual_likeness, likeness
from likecase.ranking.routing import Router

EXAMPLES = 12
PAIRS = [
    ("MAMMO_breast", "XR_lung"),
    ("CT_head", "MR_spine"),
    ("US_gu", "XR_msk"),
    ("MR_head", "CT_lung"),
]
PAGE = 20


@dataclass(frozen=True)
class Cases:
    """A labelled set, of which every fourth case only asks."""

    method: likecase.Method
    descriptors: np.ndarray
    labels: np.ndarray

    @property
    def asks(self):
        return np.arange(len(self.labels)) % 4 == 0

    def embeddings(self):
        held = list(self.descriptors[~self.asks])
        model = self.method.encoding.fit(Training(held, np.arange(len(held)), whole_share=1))
        return Embeddings.of(self.method, model, list(self.descriptors))


def stored(collection):
    store, method = collection.testbed().store, collection.testbed().catalogue.held()[0]
    numbers, _ = store.cases.ordered(store.cases.numbers())
    descriptors = np.array(store.descriptors(method.features_key, numbers))
    return Cases(method, descriptors, store.cases.column("label").at(numbers).astype(str))


def strangers(cases):
    """The shares of a collection's own kind, and of strangers, that are taken for familiar."""
    aspects, labels = cases.method.aspects(list(cases.descriptors)), cases.labels

    def familiar(is_own, is_stranger):
        held = [aspect[is_own & ~cases.asks] for aspect in aspects]
        least = least_usual_likeness(held, np.arange(len(held[0])))
        passes = (likeness(aspects, held) >= least).all(1)
        return passes[is_own & cases.asks], passes[is_stranger]

    names, sizes = np.unique(labels, return_counts=True)
    modalities = np.char.partition(labels, "_")[:, 0]
    commonest = names[np.argsort(-sizes)[:6]]
    trials = {
        "One topic held, other modalities ask": [
            familiar(labels == name, modalities != name.partition("_")[0]) for name in commonest
        ],
        "One topic held, all others ask": [
            familiar(labels == name, labels != name) for name in commonest
        ],
        "One modality left out": [
            familiar(modalities != name, modalities == name) for name in np.unique(modalities)
        ],
        "One topic left out": [familiar(labels != name, labels == name) for name in names],
    }
    for title, found in trials.items():
        own, others = (np.concatenate(group).mean() for group in zip(*found, strict=True))
        print(f"{title}: {own:.3f} of its own kind pass, and {others:.3f} of strangers")


def routing(cases):
    """Two topics of a few examples each, in a collection that has no other label."""
    points, labels, held = cases.embeddings().points, cases.labels, ~cases.asks
    members, others, unrelated, nobody = [], [], [], np.zeros(held.sum(), bool)
    for pair in PAIRS:
        level = np.full(held.sum(), None, object)
        for name in pair:
            level[np.flatnonzero(labels[held] == name)[:EXAMPLES]] = name
        router = Router(points[held], [level], np.arange(held.sum()))
        for point, label in zip(points[cases.asks], labels[cases.asks], strict=True):
            steps = [step.label for step in router(point, nobody).steps]
            if label in pair:
                members.append(steps == [label])
            else:
                others.append(bool(steps))
                if all(label.partition("_")[0] != name.partition("_")[0] for name in pair):
                    unrelated.append(bool(steps))
    print(
        f"Routed: {np.mean(members):.3f} of members, {np.mean(others):.3f} of all the others, "
        f"and {np.mean(unrelated):.3f} of those of another modality"
    )


def unlike(cases):
    """The share of a page that is of the query's topic, before and after one unlike."""
    embeddings, labels = cases.embeddings(), cases.labels[~cases.asks]
    held, before, after = embeddings.at(np.flatnonzero(~cases.asks)), [], []
    for place in np.flatnonzero(cases.asks):
        query, is_relevant = embeddings.only(place), labels == cases.labels[place]
        plain = held.scores_of(query)
        first, is_left = plain.argmax(keepdims=True), plain < plain.max()
        steered = held.feedback(query, plain, first[:0], first)(held, plain)
        before.append(is_relevant[best_among(plain, is_left, PAGE)].mean())
        after.append(is_relevant[best_among(steered, is_left, PAGE)].mean())
    print(f"Of the query's topic: {np.mean(before):.3f}, and after one unlike {np.mean(after):.3f}")


def topics(collection):
    for method, figures in likecase.evaluate_topics(collection).methods.items():
        print(f"Topics under {method}: MAP {figures['map']:.3f}")


def fourth_page(collection):
    for method, figures in likecase.evaluate_feedback(collection).methods.items():
        print(f"The fourth page under {method}: precision {figures['precision']:.3f}")


OF_CASES = {job.__name__: job for job in (strangers, routing, unlike)}
OF_COLLECTION = {job.__name__: job for job in (topics, fourth_page)}

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="where collections are kept")
    parser.add_argument("--limit", type=int, help="how many cases")
    parser.add_argument("--only", action="append", choices=[*OF_CASES, *OF_COLLECTION])
    given = parser.parse_args()
    archive = likecase.Collection(given.cache / str(given.limit or "all") / "teaching-file")
    archive.add(sample(manifest(given.data, "teaching-file"), given.limit))
    for table in given.only or [*OF_CASES, *OF_COLLECTION]:
        if table in OF_CASES:
            OF_CASES[table](stored(archive))
        else:
            OF_COLLECTION[table](archive)
