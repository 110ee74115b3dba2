"""Time the reading of a 300-slice CT against SimpleITK's series reader.

python benchmarks/series.py DATA
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pydicom
from timing import machine, process

from likecase.sources.dicom.series import Glance
from likecase.sources.dicom.stacking import cases_of
from likecase.sources.scans.reading import glance, read_series

SLICES = 300


def make(source, folder):
    slices = [pydicom.dcmread(path) for path in sorted(source.iterdir())]
    for number, place in enumerate(np.random.default_rng(0).permutation(SLICES)):
        dataset = slices[number % len(slices)]
        dataset.ImagePositionPatient[2] = -1.25 * int(place)
        dataset.SOPInstanceUID = pydicom.uid.generate_uid()
        dataset.save_as(folder / f"{number}.dcm")


def glances(folder):
    return {str(path): glance(str(path)) for path in folder.iterdir()}


def ours(folder):
    (series,) = cases_of(glances(folder)).series
    return read_series(series).voxels


def peer(folder):
    import SimpleITK as sitk

    reader = sitk.ImageSeriesReader()
    reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(folder)))
    return reader.Execute()


def processor_seconds(*jobs):
    """Each job's least, in turns. Unlike the clock's time, it does not count other programs."""
    times = np.zeros((5, len(jobs)))
    for turn, number in np.ndindex(times.shape):
        start = time.process_time()
        jobs[number]()
        times[turn, number] = time.process_time() - start
    return times.min(axis=0)


def main(data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make(data / "formats" / "chest-ct", folder)
        megabytes = process(sys.executable, __file__, "--read", folder)
        import SimpleITK as sitk

        assert np.array_equal(ours(folder), sitk.GetArrayFromImage(peer(folder)))
        cached = {
            f"{copy}{path}": json.dumps(seen._replace(series=f"1.{copy}"))
            for path, seen in glances(folder).items()
            for copy in range(34)
        }
        jobs = {
            "likecase: glance, group and read": lambda: ours(folder),
            "likecase: glance alone": lambda: glances(folder),
            "SimpleITK: list and read": lambda: peer(folder),
            f"likecase: group {len(cached):,} cached glances": lambda: cases_of(
                {path: Glance.from_json(json.loads(text)) for path, text in cached.items()}
            ),
        }
        print(machine())
        for job, seconds in zip(jobs, processor_seconds(*jobs.values()), strict=True):
            print(f"{job:42}{seconds:6.2f} s")
        print(f"{'likecase: peak memory':42}{megabytes:6.0f} MB")


if __name__ == "__main__":
    ours(Path(sys.argv[2])) if sys.argv[1] == "--read" else main(Path(sys.argv[1]))
