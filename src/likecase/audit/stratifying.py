"""Deal whole groups of cases into parts, so that each part has its share of every label."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from likecase.arrays import FloatArray, IntArray
from likecase.cases.grouping import members_of
from likecase.cases.labels import Labels


def stratified(
    labels: Sequence[Labels], groups: IntArray, shares: FloatArray, seed: int
) -> IntArray:
    """Each case's part. `shares` sum to 1, and there are at least as many groups as parts.

    The groups that are hardest to place go first: the large ones, and those with rare labels.
    Each goes where it adds least to the sum of squared shares of its labels (Sainte-Laguë's rule).
    """
    random, members = np.random.default_rng(seed), members_of(groups)
    # The size of a part is balanced as one more label, which every case has.
    codes: dict[str | None, int] = {None: 0}
    contents = []
    for cases in members:
        counts = Counter(name for place in cases.tolist() for name in (None, *labels[place]))
        contents.append({codes.setdefault(name, len(codes)): n for name, n in counts.items()})
    totals = np.zeros(len(codes))
    for content in contents:
        totals[list(content)] += list(content.values())
    weights = [max(n / totals[code] for code, n in content.items()) for content in contents]

    held, parts = np.zeros((len(codes), len(shares))), np.zeros(len(groups), int)
    order = np.argsort(-np.array(weights) * random.uniform(0.5, 1, len(weights)))
    for left, group in zip(range(len(order), 0, -1), order, strict=True):
        own, sizes = list(contents[group]), np.array(list(contents[group].values()))[:, None]
        costs = (sizes * (held[own] + sizes / 2) / totals[own, None]).sum(0) / shares
        if left <= np.count_nonzero(held[0] == 0):
            costs[held[0] > 0] = np.inf
        part = np.argmin(costs * random.uniform(1, 1 + 1e-6, len(shares)))
        held[own, part] += sizes[:, 0]
        parts[members[group]] = part
    return parts
