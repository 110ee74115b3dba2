"""Which settings each experiment tries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
    seeds: int
    words: Sequence[int]
    choices: Mapping[str, Sequence[float]]
    """What each method may choose from, in the comparisons."""
    grid: Mapping[str, Sequence[float]]
    """For Figs. 6, 7 and 9."""
    iterations: Sequence[int]

    @property
    def middle(self) -> int:
        """The dictionary's size where only one is used."""
        return sorted(self.words)[len(self.words) // 2]


FULL = Plan(
    seeds=3,
    words=(100, 500, 1000),
    choices={
        "latent_topics": (50, 300),
        "links": (0.1, 0.2, 0.3),
        "keep": (0.1, 0.2, 0.4, 0.8),
        "clusters": (8, 32),
    },
    grid={
        "latent_topics": range(50, 601, 50),
        "links": [step / 20 for step in range(1, 21)],
        "keep": [step / 10 for step in range(1, 10)],
    },
    iterations=(1, 2, 3, 5, 10, 15, 20, 30),
)
QUICK = Plan(
    seeds=2,
    words=(50, 100),
    choices={"latent_topics": (20,), "links": (0.2, 0.4), "keep": (0.2, 0.4), "clusters": (4,)},
    grid={"latent_topics": (10, 20, 40), "links": (0.1, 0.2, 0.5, 1), "keep": (0.1, 0.3, 0.6, 0.9)},
    iterations=(1, 3, 20),
)
