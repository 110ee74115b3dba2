"""Answers that the server holds, so that more hits and exports agree with those on the screen."""

from dataclasses import dataclass, replace

from likecase.results.hits import Hits

ANSWER_BYTES = 64 * 2**20
"""For all the held answers together."""
HIT_BYTES = 2048
"""Roughly what a hit takes in memory, without its columns."""


@dataclass(frozen=True, eq=False)
class HeldAnswer:
    hits: Hits
    uploads: frozenset[str | None]
    """Those that were searched for. The answer has a thumbnail of one, and goes when they do."""

    @property
    def nbytes(self) -> int:
        return sum(HIT_BYTES + sum(map(len, hit.columns.values())) for hit in self.hits)


def continued(earlier: Hits, longer: Hits, *, one_per_patient: bool) -> Hits:
    """The `earlier` hits in their order, and then the others of the same search with a larger k.

    Suggestions are chosen as a batch, and a large collection's hits from a shortlist, so a longer
    answer need not start with the shorter one.
    """
    shown, found_again = {hit.id for hit in earlier}, {hit.id for hit in longer}
    replaced = {hit.patient for hit in earlier if hit.patient and hit.id not in found_again}
    further = [
        hit
        for hit in longer
        if hit.id not in shown and not (one_per_patient and hit.patient in replaced)
    ]
    hits = [*earlier, *further][: max(len(earlier), len(longer))]
    return replace(longer, hits=[replace(hit, rank=rank) for rank, hit in enumerate(hits, 1)])
