"""The speed of `deep` against SigLIP 2 under PyTorch, and of `fast` against DINOv2.

Usage: python benchmarks/deep.py DATA [--limit N] [--only METHOD] [--set NAME]

Both sides are timed as whole processes, so imports and loading the model count. The peer's trial
of its settings does not, nor does a first small run that downloads and compiles the networks.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from samples import manifest, sample
from timing import LIKECASE, arguments, best_of, latency, machine, process

import likecase

PEERS = {"deep": "siglip2", "fast": "dinov2"}
QUERIES = 21
COLUMNS = ["path", "label", "patient", "x", "y", "width", "height"]
"""No reports, which the peer would not index."""


def indexing(method, peer, rows, folder, best):
    precision, batch, bare = best
    rows.to_csv(table := folder.with_suffix(".csv"), index=False)
    ours, theirs = best_of(
        1,
        partial(process, *LIKECASE, "index", table, "-c", folder, "--method", method),
        partial(process, *peer, "index", table, folder.with_suffix(".npy"), precision, batch),
    )
    rate = len(rows) / ours
    print(
        f"  indexing {len(rows):,} images: {rate:.1f} a second against {len(rows) / theirs:.1f}, "
        f"{theirs / ours:.1f}×; against the peer's network alone, {rate / bare:.1f}×"
    )


def searching(peer, folder, outside, precision):
    ours, theirs = best_of(
        3,
        partial(process, *LIKECASE, "search", outside[0], "-c", folder),
        partial(process, *peer, "search", outside[0], folder.with_suffix(".npy"), precision),
    )
    print(f"  a search, whole process: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f}×")
    with likecase.Collection(folder) as collection:
        print(f"  a warm search for a new image: {latency(collection.search, outside)}")


def compare(method, rows, limit, scratch):
    peer = (sys.executable, Path(__file__).with_name("deep_peer.py"), PEERS[method])
    outside = list(sample(rows, QUERIES)["path"])
    process(*LIKECASE, "index", *outside, "-c", scratch / f"first {method}", "--method", method)
    trial = subprocess.run([*peer, "trial"], capture_output=True, text=True)
    if trial.returncode:
        raise SystemExit(f"The peer's trial failed:\n{trial.stderr}")
    precision, batch, bare = best = json.loads(trial.stdout)
    print(
        f"{method} against {PEERS[method]} ({precision}, batches of {batch}, {bare:.1f} a second)"
    )
    indexing(method, peer, sample(rows[~rows["path"].isin(outside)], limit), scratch / method, best)
    searching(peer, scratch / method, outside, precision)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--limit", type=int, default=1000, help="how many images are indexed")
    parser.add_argument("--only", choices=PEERS)
    parser.add_argument("--set", default="teaching-file", help="which set they come from")
    given = parser.parse_args()
    print(machine())
    rows = manifest(given.data, given.set).filter(COLUMNS)
    with tempfile.TemporaryDirectory() as scratch:
        for method in [given.only] if given.only else PEERS:
            compare(method, rows, given.limit, Path(scratch))
