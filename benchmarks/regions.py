"""Region search: brain-tumours indexed without its boxes, and searched for with them.

Usage: python benchmarks/regions.py DATA CACHE [--every N]

A hit is placed if the centre of its box lies in its own tumour's box. The search was designed on
the queries of three fifths of the patients, as in accuracy.py.
"""

import time
from pathlib import Path

import numpy as np
from accuracy import unseen
from samples import manifest
from timing import arguments, machine

import likecase

BOX = ["x", "y", "width", "height"]

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--every", type=int, default=3, help="of the slices, which are queries")
    given = parser.parse_args()
    print(machine())
    rows = manifest(given.data, "brain-tumours").set_index("path", drop=False)
    kept_out = unseen(rows)
    archive = likecase.Collection(given.cache / "unmarked")
    archive.add(rows[["path", "label", "patient"]])
    found = []
    for query in rows[:: given.every].itertuples():
        start = time.perf_counter()
        [hit] = archive.search(query.path, box=rows.loc[query.path, BOX].tolist(), k=1)
        seconds = time.perf_counter() - start
        (x, y), (left, top, width, height) = (
            hit.region.centre,
            map(int, rows.loc[str(hit.path), BOX]),
        )
        is_placed = left <= x < left + width and top <= y < top + height
        whole = archive.search(query.path, k=1)[0].label == query.label
        found.append(
            (Path(query.path) in kept_out, hit.label == query.label, is_placed, whole, seconds)
        )
    found = np.array(found, float)
    for name, part in (("all", found), ("the other two fifths", found[found[:, 0] > 0])):
        _, right, placed, whole, seconds = part.mean(0)
        print(
            f"{len(part):,} queries, {name}: P@1 {right:.3f}, placed {placed:.3f}, "
            f"{seconds:.2f} s each; without the box, P@1 {whole:.3f}"
        )
