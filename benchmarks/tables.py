"""Time and memory of reading a long table, without reading any image.

    python benchmarks/tables.py 100000 1000000

Each size is a manifest of paths, and a table that names the same files without their endings.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(table: str) -> None:
    from likecase.sources.cache import SourceCache
    from likecase.sources.gathering import gather

    start = time.process_time()
    [source] = gather([table], SourceCache())
    source.check(lambda _: False)
    assert len(source) == sum(1 for _ in source)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(source):>9,} rows  {Path(table).name:9}", end=" ")
    print(f"{time.process_time() - start:6.1f} s of CPU  {megabytes:5.0f} MB")


def write_set(folder: Path, rows: int) -> None:
    with open(folder / "paths.csv", "w") as paths, open(folder / "names.csv", "w") as names:
        paths.write("path,label,patient,age\n")
        names.write("image_id,dx,subject_id,age\n")
        for n in range(rows):
            if n % 1000 == 0:
                (folder / f"part{n // 1000}").mkdir()
            (folder / f"part{n // 1000}/image{n}.png").touch()
            facts = f"finding {n % 14},p{n // 3},{n % 90}\n"
            paths.write(f"part{n // 1000}/image{n}.png,{facts}")
            names.write(f"image{n},{facts}")


def main() -> None:
    for size in sys.argv[1:]:
        if size.endswith(".csv"):
            measure(size)
            continue
        with tempfile.TemporaryDirectory() as folder:
            write_set(Path(folder), int(size))
            for table in ("paths.csv", "names.csv"):  # Each in a process of its own, for its peak.
                subprocess.run([sys.executable, __file__, f"{folder}/{table}"], check=True)


if __name__ == "__main__":
    main()
