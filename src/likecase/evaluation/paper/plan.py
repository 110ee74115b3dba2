"""Which settings each experiment tries."""

from collections.abc import Sequence
from dataclasses import dataclass

from likecase.catalogue import Catalogue
from likecase.evaluation.sweeps import combinations
from likecase.method import Method

TABLE_2 = ("gfm", "bovw", "plsa-f", "plsa-p", "vww", "td", "pd-lst")
CONTROLS = ("random-words", "small-kmeans")
FIGURE_12 = ("occ", "idf", "plsa-p", "fisher", "vlad", "pd-lst")
FIGURE_13 = {
    "k-NN": ("bovw", "pd-lst"),
    "LMNN": ("bovw-lmnn", "lmnn"),
    "ITRA": ("bovw-itra", "itra"),
}
COMPARED = tuple(dict.fromkeys((*TABLE_2, *CONTROLS, *FIGURE_12)))
DEPTH = 10


@dataclass(frozen=True)
class Plan:
    seeds: int = 3
    words: Sequence[int] = (100, 500, 1000)
    # What each method may choose from, in the comparisons.
    latent_topics: Sequence[int] = (50, 300)
    links: Sequence[float] = (0.1, 0.2, 0.3)
    keep: Sequence[float] = (0.1, 0.2, 0.4, 0.8)
    clusters: Sequence[int] = (8, 32)
    # The paper's whole grid, for Figs. 6–9.
    all_topics: Sequence[int] = range(50, 601, 50)
    all_links: Sequence[float] = tuple(step / 20 for step in range(1, 21))
    all_keep: Sequence[float] = tuple(step / 10 for step in range(1, 10))
    all_iterations: Sequence[int] = (1, 2, 3, 5, 10, 15, 20, 30)

    @property
    def middle(self) -> int:
        """The dictionary's size where only one is used."""
        return sorted(self.words)[len(self.words) // 2]

    def comparisons(self, catalogue: Catalogue) -> list[Method]:
        grid = {
            name: getattr(self, name)
            for name in ("words", "latent_topics", "links", "keep", "clusters")
        }
        return [m for name in COMPARED for m in self._over(catalogue, name, **grid)]

    def refinements(self, catalogue: Catalogue) -> list[Method]:
        names = [name for pair in FIGURE_13.values() for name in pair]
        return [m for name in names for m in self._over(catalogue, name, words=[self.middle])]

    def whole_grid(self, catalogue: Catalogue) -> list[Method]:
        grid = {"latent_topics": self.all_topics, "links": self.all_links, "keep": self.all_keep}
        return self._over(catalogue, "pd-lst", words=[self.middle], **grid)

    def iterations(self, catalogue: Catalogue) -> list[Method]:
        return self._over(catalogue, "pd-lst", words=self.words, iterations=self.all_iterations)

    def _over(self, catalogue: Catalogue, name: str, **grid: Sequence[float]) -> list[Method]:
        method, grid = catalogue.preset(name), {"seed": range(self.seeds), **grid}
        return combinations(
            method, {key: values for key, values in grid.items() if key in method.settings}
        )


QUICK = Plan(
    seeds=2,
    words=(50, 100),
    latent_topics=(20,),
    links=(0.2, 0.4),
    keep=(0.2, 0.4),
    clusters=(4,),
    all_topics=(10, 20, 40),
    all_links=(0.1, 0.2, 0.5, 1),
    all_keep=(0.1, 0.3, 0.6, 0.9),
    all_iterations=(1, 3, 20),
)
