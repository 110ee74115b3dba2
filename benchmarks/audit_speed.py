"""The time of a whole `likecase audit` process beside the peers', and as a collection grows.

    python benchmarks/audit_speed.py DATA CACHE [--peers PYTHON] [--sizes 3000 30000]

The peers run with their defaults: fastdup and CleanVision on the files, and cleanlab's Datalab on
the same vectors. Each picture of a large collection is a blend of two turned real ones, and has
the first one's label. Its vector is its own 16×16 copy.
"""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
from audit_setup import indexed, parser, run_peer
from PIL import Image
from samples import manifest

import likecase


def timed(folder, cache):
    """Seconds and peak megabytes: of a first audit, and of another."""
    shutil.rmtree(copy := cache / "timed", ignore_errors=True)
    shutil.copytree(folder, copy)
    found = []
    for run in ("first", "again"):
        command = [sys.executable, "-m", "likecase", "audit", "-c", copy, "--csv", cache / "a.csv"]
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        found.append(f"{run} {seconds:.1f} s ({cpu:.1f} of CPU), {usage.ru_maxrss // 1024} MB")
    shutil.rmtree(copy)
    return "; ".join(found)


def grown(data, cache, size):
    """The folder of a collection of this many cases, which is built once."""
    collection = likecase.Collection(cache / f"blends-{size}")
    rows, random = manifest(data, "teaching-file"), np.random.default_rng(len(collection))
    real = [Image.open(path).convert("L").resize((192, 192)) for path in rows.path]
    for done in range(len(collection), size, 10_000):
        parents = random.integers(len(real), size=(min(10_000, size - done), 2))
        pictures = [
            Image.blend(*(real[n].rotate(random.uniform(0, 360)) for n in two), 0.5)
            for two in parents
        ]
        vectors = np.array([picture.resize((16, 16)) for picture in pictures], "f")
        labels, vectors = rows.label[parents[:, 0]].tolist(), vectors.reshape(len(vectors), -1)
        collection.add(list(map(np.asarray, pictures)), labels=labels, vectors={"own": vectors})
    collection.close()
    return collection.folder


def main():
    options = parser(__doc__, ["chest"])
    options.add_argument("--sizes", nargs="*", type=int, default=[])
    arguments = options.parse_args()
    for name in arguments.sets if not arguments.sizes else ():
        rows = manifest(arguments.data, name)
        with indexed(rows, f"timed-{name}", arguments) as collection:
            collection.export(vectors=(vectors := arguments.cache / "vectors.npy"))
        print(f"{name}, {len(rows)} cases: {timed(collection.folder, arguments.cache)}")
        job = {"paths": rows.path.tolist(), "vectors": str(vectors)}
        job["labels"] = rows.label.str.partition("|")[0].tolist()
        for peer in ("fastdup", "cleanvision", "cleanlab") if arguments.peers else ():
            if seconds := run_peer(arguments.peers, peer, job)[1]:
                print(f"  {peer} {seconds:.1f} s")
    for size in arguments.sizes:
        print(
            f"{size} cases: {timed(grown(arguments.data, arguments.cache, size), arguments.cache)}"
        )


if __name__ == "__main__":
    main()
