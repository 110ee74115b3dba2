"""Look inside one small pruned dictionary: its hits, its topics, and where its words fall."""

from collections import Counter
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from likecase.arrays import Array
from likecase.encoding.dictionary import Dictionary
from likecase.encoding.kmeans import nearest
from likecase.encoding.latent import LatentTopics
from likecase.encoding.pruning import PrunedDictionary
from likecase.encoding.significance import Significance
from likecase.encoding.training import Training
from likecase.errors import LikecaseError
from likecase.evaluation.pages import inline, panels, svg
from likecase.features.local import Local
from likecase.features.regional import Regional
from likecase.picture import THUMBNAIL, Picture, fitted
from likecase.places import entry_of
from likecase.ranking.neighbours import best, euclidean
from likecase.sources.reading import read
from likecase.store.cases import Roster
from likecase.store.store import Store
from likecase.subject import Subject

SHOWN = PrunedDictionary(words=100)
"""The settings of the paper's Figs. 10 and 11."""

QUERIES, HITS, WORDS_A_TOPIC, PATCH = 4, 6, 8, 24
KEPT, DROPPED = (0, 200, 120), (235, 80, 60)


class Insight:
    def __init__(self, store: Store, cases: Roster, bags: Training) -> None:
        self._store, self._cases, self._bags = store, cases, bags
        self._records = store.cases.numbered(cases.numbers)
        self._words = bags.fitted(Dictionary.under(SHOWN))["words"]
        self._kept = bags.fitted(SHOWN)["kept"]
        self._assigned = [nearest(bag, self._words) for bag in bags.descriptors]
        self._frames = cache(self._read)
        # The first of each label: the roster's order is random, so none is picked for its result.
        firsts = {label: n for n, label in reversed(list(enumerate(cases.labels))) if label}
        self._queries = sorted(firsts.values())[:QUERIES]

    def searches(self) -> list[dict[str, Any]]:
        """Hits among other patients, with their histograms, before and after pruning."""
        kinds = {"all words": Dictionary.under(SHOWN), "pruned": SHOWN}
        histograms = {
            name: kind.encoder(self._bags.fitted(kind))(self._bags.descriptors)
            for name, kind in kinds.items()
        }
        found = []
        for query in self._queries:
            others = np.flatnonzero(
                (self._cases.patients != self._cases.patients[query])
                & self._cases.labels.astype(bool)
            )
            for name, vectors in histograms.items():
                hits = others[best(euclidean(vectors[others])(vectors[[query]])[0], HITS)]
                top = vectors[[query, *hits]].max()
                first, *rest = (self._tile(n) | {"bars": vectors[n] / top} for n in (query, *hits))
                found.append({"caption": name, "query": first, "hits": rest})
        return found

    def significance(self) -> str:
        ranking = self._bags.fitted(Significance.under(SHOWN))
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
        given_topic = self._bags.fitted(LatentTopics.under(SHOWN))["word_given_topic"]
        contribution = self._bags.fitted(Significance.under(SHOWN))["contribution"]
        example = cache(self._example)
        return [
            {
                "contribution": contribution[topic],
                "words": [
                    {"number": word, "is_kept": word in self._kept, **example(word)}
                    for word in best(given_topic[:, topic], WORDS_A_TOPIC).tolist()
                    if given_topic[word, topic] >= 0.01
                ],
            }
            for topic in best(contribution, len(contribution))
        ]

    def maps(self) -> list[dict[str, Any]]:
        """Cases with each descriptor's place marked by whether its own word was kept."""
        found = []
        for n in dict.fromkeys([*self._queries, *range(min(7, len(self._records)))]):
            is_kept = np.isin(self._assigned[n], self._kept)
            tile = self._tile(n) | {
                "share": is_kept.mean(),
                "regions": list(compress(self._regions(n), is_kept)),
            }
            if seen := self._frames(n):
                image, points = seen
                canvas = fitted(image, 2 * THUMBNAIL).convert("RGB")
                scale, draw = canvas.width / image.width, ImageDraw.Draw(canvas)
                for point, kept in zip((points + 0.5) * scale, is_kept, strict=False):
                    draw.circle(tuple(point), 4, KEPT if kept else DROPPED)
                tile["picture"] = inline(canvas)
            found.append(tile)
        return found[:7]

    def _example(self, word: int) -> dict[str, Any]:
        """The patch nearest the word's centre, or the region that most often is the word."""
        places = [
            (n, at)
            for n, words in enumerate(self._assigned)
            for at in np.flatnonzero(words == word)
        ]
        if self._records[0].kind == "subject":
            names = Counter(self._regions(n)[at] for n, at in places[:300])
            return {"picture": None, "region": next((name for name, _ in names.most_common(1)), "")}
        distances = [
            np.square(self._bags.descriptors[n][at] - self._words[word]).sum() for n, at in places
        ]
        n, at = places[int(np.argmin(distances))] if places else (0, 0)
        if not places or not (seen := self._frames(n)) or at >= len(seen[1]):
            return {"picture": None, "region": ""}
        x, y = seen[1][at] - PATCH // 2
        return {
            "picture": inline(fitted(seen[0].crop((x, y, x + PATCH, y + PATCH)), 72)),
            "region": "",
        }

    def _tile(self, n: int) -> dict[str, Any]:
        id = self._records[n].id
        return {
            "id": id,
            "label": self._cases.labels[n] or "",
            "picture": inline(self._store.thumbnail(id)),
        }

    def _regions(self, n: int) -> list[str]:
        if self._records[n].kind != "subject":
            return []
        return sorted(
            Subject.unpack(
                self._store.descriptors(Regional.key, [self._records[n].number])[0]
            ).values
        )

    def _read(self, n: int) -> tuple[Image.Image, Array] | None:
        """The image that was described, and each descriptor's x and y, if it may be shown."""
        record = self._records[n]
        try:
            picture = (
                read(entry_of(self._store, record)).key
                if record.kind == "picture" and record.path and self._store.thumbnail(record.id)
                else None
            )
        except LikecaseError:
            return None
        if not isinstance(picture, Picture):
            return None
        image, xs, ys, chosen = Local().frames(picture)
        return Image.fromarray(image), np.array([(x, y) for y in ys for x in xs])[chosen]
