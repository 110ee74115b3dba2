"""Look inside one small pruned dictionary: its hits, its topics, and where its words fall."""

from contextlib import suppress
from functools import cache
from itertools import compress
from statistics import mode
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from likecase.arrays import Array
from likecase.cases.case import Kind
from likecase.cases.picture import THUMBNAIL, fitted
from likecase.cases.subject import Subject
from likecase.encoding.dictionary import Dictionary
from likecase.encoding.kmeans import nearest
from likecase.encoding.latent import LatentTopics
from likecase.encoding.pruning import PrunedDictionary
from likecase.encoding.significance import Significance
from likecase.encoding.training import Training
from likecase.errors import LikecaseError
from likecase.evaluation.pages import panels, svg
from likecase.features.local import Local
from likecase.features.regional import Regional
from likecase.ranking.neighbours import best, euclidean
from likecase.results.pages import inline
from likecase.sources.places import entry_of, is_overwritten
from likecase.sources.reading import read
from likecase.store.cases import CaseSet
from likecase.store.store import Store

SHOWN = PrunedDictionary(words=100)
"""The settings of the paper's Figs. 10 and 11."""

QUERIES, HITS, MAPS, WORDS_A_TOPIC, PATCH = 4, 6, 7, 8, 24
KEPT, DROPPED = (0, 200, 120), (235, 80, 60)


class Insight:
    def __init__(self, store: Store, cases: CaseSet, bags: Training) -> None:
        self._store, self._cases, self._bags = store, cases, bags
        self._records = store.cases.numbered(cases.numbers)
        self.of_regions = self._records[0].kind == Kind.SUBJECT
        self._words = bags.fitted(Dictionary.step_of(SHOWN))["words"]
        self._kept = bags.fitted(SHOWN)["kept"]
        self._assigned = [nearest(bag, self._words) for bag in bags.descriptors]
        self._frames = cache(self._read)
        # The first of each label: the cases' order is random, so none is picked for its result.
        firsts = {label: n for n, label in reversed(list(enumerate(cases.labels))) if label}
        self._queries = sorted(firsts.values())[:QUERIES]

    def searches(self) -> list[dict[str, Any]]:
        """Hits among other patients, with their histograms, before and after pruning."""
        kinds = {"all words": Dictionary.step_of(SHOWN), "pruned": SHOWN}
        bags, patients = self._bags, self._cases.patients
        histograms = {
            name: k.encoder(bags.fitted(k))(bags.descriptors) for name, k in kinds.items()
        }
        found = []
        for query in self._queries:
            others = np.flatnonzero((patients != patients[query]) & self._cases.labels.astype(bool))
            for name, vectors in histograms.items():
                hits = others[best(euclidean(vectors[others])(vectors[[query]])[0], HITS)]
                top = vectors[[query, *hits]].max()
                first, *rest = (self._tile(n) | {"bars": vectors[n] / top} for n in (query, *hits))
                found.append({"caption": name, "query": first, "hits": rest})
        return found

    def significance(self) -> str:
        ranking = self._bags.fitted(Significance.step_of(SHOWN))
        figure, (topics, words) = panels(2, 2.8)
        contribution = np.sort(ranking["contribution"])[::-1]
        topics.bar(np.arange(len(contribution)) + 1, contribution)
        topics.set(title="Contribution of each latent topic", xlabel="topics, in order")
        order = ranking["ranked"]
        colours = [np.divide(KEPT if word in self._kept else DROPPED, 255) for word in order]
        words.bar(np.arange(len(order)) + 1, ranking["significance"][order], 1, color=colours)
        words.set(title="Significance of each word; kept in green", xlabel="words, in order")
        return svg(figure)

    def topics(self) -> list[dict[str, Any]]:
        """From the highest contribution down, each with its likeliest words."""
        given_topic = self._bags.fitted(LatentTopics.step_of(SHOWN))["word_given_topic"]
        contribution = self._bags.fitted(Significance.step_of(SHOWN))["contribution"]
        example = cache(self._commonest_region if self.of_regions else self._typical_patch)
        return [
            {
                "contribution": contribution[topic],
                "words": [
                    {"number": word, "is_kept": word in self._kept, "example": example(word)}
                    for word in best(given_topic[:, topic], WORDS_A_TOPIC).tolist()
                    if given_topic[word, topic] >= 0.01
                ],
            }
            for topic in best(contribution, len(contribution))
        ]

    def maps(self) -> list[dict[str, Any]]:
        """Cases with each descriptor's place marked by whether its own word was kept."""
        found = []
        for n in list(dict.fromkeys([*self._queries, *range(len(self._records))]))[:MAPS]:
            is_kept = np.isin(self._assigned[n], self._kept)
            regions = list(compress(self._regions(n), is_kept))
            tile = self._tile(n) | {"share": is_kept.mean(), "regions": regions}
            if seen := self._frames(n):
                image, points = seen
                canvas = fitted(image, 2 * THUMBNAIL).convert("RGB")
                scale, draw = canvas.width / image.width, ImageDraw.Draw(canvas)
                for point, kept in zip((points + 0.5) * scale, is_kept, strict=False):
                    draw.circle(tuple(point), 4, KEPT if kept else DROPPED)
                tile["picture"] = inline(canvas)
            found.append(tile)
        return found

    def _places(self, word: int) -> list[tuple[int, int]]:
        """The case and the descriptor of each of its uses."""
        return [(n, at) for n, own in enumerate(self._assigned) for at in np.where(own == word)[0]]

    def _commonest_region(self, word: int) -> str | None:
        names = [self._regions(n)[at] for n, at in self._places(word)[:300]]
        return mode(names) if names else None

    def _typical_patch(self, word: int) -> str | None:
        if not (places := self._places(word)):
            return None
        uses = np.array([self._bags.descriptors[n][at] for n, at in places])
        n, at = places[np.square(uses - self._words[word]).sum(1).argmin()]
        if not (seen := self._frames(n)) or at >= len(seen[1]):
            return None
        x, y = (seen[1][at] - PATCH // 2).tolist()
        return inline(fitted(seen[0].crop((x, y, x + PATCH, y + PATCH)), 72))

    def _tile(self, n: int) -> dict[str, Any]:
        id, label = self._records[n].id, self._cases.labels[n] or ""
        return {"id": id, "label": label, "picture": inline(self._store.thumbnail(id))}

    def _regions(self, n: int) -> list[str]:
        if not self.of_regions:
            return []
        [packed] = self._store.descriptors(Regional.key, [self._records[n].number])
        return sorted(Subject.unpack(packed).values)

    def _read(self, n: int) -> tuple[Image.Image, Array] | None:
        """The image that was described, and each descriptor's x and y, if it may be shown."""
        record = self._records[n]
        if (
            record.kind == Kind.PICTURE
            and record.path
            and not is_overwritten(self._store.cases, record)
            and self._store.thumbnail(record.id)
        ):
            with suppress(LikecaseError):
                image, xs, ys, chosen = Local().frames(
                    read(entry_of(self._store.cases, record)).key
                )
                return Image.fromarray(image), np.array([(x, y) for y in ys for x in xs])[chosen]
        return None
