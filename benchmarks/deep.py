"""The default method's speed against the peer, in indexing and in search.

Usage: python benchmarks/deep.py DATA [--limit N]

Both sides are timed as whole processes, so imports and loading the model count. The peer's trial
of its settings does not, nor does a first small run that downloads and caches the weights.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from samples import PICTURE_SETS, manifest, sample
from timing import LIKECASE, arguments, best_of, latency, machine, process

import likecase

PEER = (sys.executable, Path(__file__).with_name("deep_peer.py"))
QUERIES = 41


def indexing(rows, folder, precision, batch):
    rows.to_csv(table := folder.with_suffix(".csv"), index=False)
    ours, theirs = best_of(
        1,
        partial(process, *LIKECASE, "index", table, "-c", folder),
        partial(process, *PEER, "index", table, folder.with_suffix(".npy"), precision, batch),
    )
    print(
        f"  {folder.name}, {len(rows):,} images: {len(rows) / ours:.1f} a second "
        f"against {len(rows) / theirs:.1f}, {theirs / ours:.1f}×"
    )


def searching(folder, outside, precision):
    ours, theirs = best_of(
        3,
        partial(process, *LIKECASE, "search", outside[0], "-c", folder),
        partial(process, *PEER, "search", outside[0], folder.with_suffix(".npy"), precision),
    )
    print(f"  whole process: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f}×")
    with likecase.Collection(folder) as collection:
        ids = [case.id for case in collection][:QUERIES]
        learned = partial(collection.search, learned=True)
        print(f"  warm, outside image: {latency(collection.search, outside)}")
        print(f"  warm, case id: {latency(collection.search, ids)}")
        print(f"  warm, outside image, learned: {latency(learned, outside)}")


def main(data, limit, scratch):
    print(machine())
    teaching = manifest(data, "teaching-file")
    outside = sample(teaching, QUERIES)["path"]
    process(*LIKECASE, "index", *outside[:3], "-c", scratch / "first")
    trial = subprocess.run([*PEER, "trial"], capture_output=True, text=True)
    if trial.returncode:
        raise SystemExit(f"The peer's trial failed:\n{trial.stderr}")
    precision, batch, rate = json.loads(trial.stdout)
    print(f"The peer's best: {precision}, batches of {batch}; its network does {rate:.1f} a second")
    print("Files to a searchable collection")
    for name in PICTURE_SETS:
        rows = manifest(data, name)
        indexing(sample(rows[~rows["path"].isin(outside)], limit), scratch / name, precision, batch)
    print("Search in teaching-file")
    searching(scratch / "teaching-file", list(outside), precision)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--limit", type=int, default=1000, help="images from each set")
    with tempfile.TemporaryDirectory() as scratch:
        main(**vars(parser.parse_args()), scratch=Path(scratch))
