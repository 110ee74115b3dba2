"""Recall and precision on planted copies, beside fastdup and CleanVision.

    python benchmarks/audit_copies.py DATA CACHE [--half design] [--peers PYTHON]

Each set gives whole patients from one half, and ten copies for each kind of change. The settings
were chosen on the `design` half. A pair that was not planted counts as false, even if it is a copy
that the set came with, so those pairs are drawn in CACHE. A peer gets its best threshold for F1.
"""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
from audit_planting import SETS, half, with_copies
from audit_setup import indexed, parser, run_peer

from likecase.audit.duplicates import Duplicates
from likecase.cases.grouping import linked, members_of

ORIGINALS, EACH = 260, 10


def tally(rows, pairs):
    """Counts of true and false pairs, and for each change of the copies that were found."""
    groups = linked(np.arange(len(rows)), pairs=np.array(pairs, int).reshape(-1, 2))
    counts = Counter()
    for members in members_of(groups):
        true = sum(n * (n - 1) // 2 for n in Counter(rows.original[members]).values())
        counts.update(true=true, false=len(members) * (len(members) - 1) // 2 - true)
    group_of = dict(zip(rows.path, groups, strict=True))
    copies = rows[rows.change != ""]
    counts.update(
        row.change for row in copies.itertuples() if group_of[row.path] == group_of[row.original]
    )
    return counts + Counter(planted=len(copies))


def show(name, counts, changes=()):
    precision = counts["true"] / max(counts["true"] + counts["false"], 1)
    print(f"{name:28} recall {counts['true'] / counts['planted']:.3f}", end="")
    print(f"  precision {precision:.3f} ({counts['false']} false)", end=" ")
    print(*(f"{c} {counts[c] * len(changes) / counts['planted']:.2f}" for c in changes), sep=", ")


def f1(counts):
    return 2 * counts["true"] / (counts["true"] + counts["false"] + counts["planted"])


def peers_pairs(python, paths):
    """A peer and its setting → pairs."""
    found = {}
    if answer := run_peer(python, "fastdup", {"paths": paths})[0]:
        for least in np.arange(0.85, 1, 0.005).round(3):
            found["fastdup", least] = [(a, b) for a, b, score in answer["pairs"] if score >= least]
    sizes = [4, 6, 8]
    if answer := run_peer(python, "cleanvision", {"paths": paths, "hash_sizes": sizes})[0]:
        for size in sizes:
            found["cleanvision", size] = [(a, b) for a, b, own in answer["pairs"] if own == size]
    return found


def main():
    options = parser(__doc__, SETS)
    options.add_argument("--half", choices=("design", "confirm"), default="confirm")
    arguments = options.parse_args()
    ours, theirs, seed = Counter(), defaultdict(Counter), int(arguments.half == "confirm")
    for name in arguments.sets:
        folder = arguments.cache / f"planted-{arguments.half}-{name}"
        rows = half(arguments.data, name, arguments.half)[:ORIGINALS]
        rows = with_copies(rows, EACH, folder, seed)
        found = indexed(rows[["path"]], folder.name, arguments).duplicates()
        places = {path: place for place, path in enumerate(rows.path)}
        members = [[places[str(case.path)] for case in group.cases] for group in found.groups]
        counts = tally(rows, [pair for own in members for pair in combinations(own, 2)])
        show(name, counts)
        ours += counts
        unplanted = [
            g
            for g, own in zip(found.groups, members, strict=True)
            if rows.original[own].nunique() > 1
        ]
        if unplanted:
            Duplicates(unplanted, None, found.thumbnail).sheet(f"{folder}-unplanted.png")
        if arguments.peers:
            for setting, pairs in peers_pairs(arguments.peers, rows.path.tolist()).items():
                theirs[setting] += tally(rows, pairs)
    changes = sorted(set(rows.change) - {""})
    show("likecase", ours, changes)
    for peer in sorted({peer for peer, _ in theirs}):
        best = max((key for key in theirs if key[0] == peer), key=lambda key: f1(theirs[key]))
        show(f"{peer} at {best[1]}", theirs[best], changes)


if __name__ == "__main__":
    main()
