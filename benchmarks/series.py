"""Time a 300-slice CT, read and indexed, and a rescan of 10,000 unchanged DICOM files.

python benchmarks/series.py DATA
"""

import io
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pydicom
from timing import LIKECASE, best_of, machine, process

from likecase.sources.dicom.reading import read_header, read_series
from likecase.sources.dicom.stacking import cases_of

SERIES, EACH = 50, 200
SLICES = 300


def make(source, folder):
    slices = [pydicom.dcmread(path) for path in sorted(source.iterdir())]
    for number, place in enumerate(np.random.default_rng(0).permutation(SLICES)):
        dataset = slices[number % len(slices)]
        dataset.ImagePositionPatient[2] = -1.25 * int(place)
        dataset.SOPInstanceUID = pydicom.uid.generate_uid()
        dataset.save_as(folder / f"{number}.dcm")


def make_export(source, folder):
    """Slices with real headers and few pixels, which a rescan never looks at."""
    dataset = pydicom.dcmread(min(source.iterdir()))
    dataset.set_pixel_data(dataset.pixel_array[::16, ::16].copy(), "MONOCHROME2", 16)
    dataset.SOPInstanceUID, dataset.SeriesInstanceUID = "1.9.100000", "1.8.100000"
    dataset.ImagePositionPatient[2] = "7100000"
    dataset.save_as(file := io.BytesIO())
    for series, place in np.ndindex(SERIES, EACH):
        # Patching bytes is a hundred times as fast as writing with pydicom.
        data = file.getvalue().replace(b"1.9.100000", b"1.9.1%05d" % (series * EACH + place))
        data = data.replace(b"1.8.100000", b"1.8.1%05d" % series)
        (folder / str(series)).mkdir(parents=True, exist_ok=True)
        (folder / f"{series}/{place}.dcm").write_bytes(data.replace(b"7100000", b"%07d" % place))


def headers(folder):
    return {str(path): read_header(str(path)) for path in folder.iterdir()}


def ours(folder):
    (series,) = cases_of(headers(folder)).series
    return read_series(series).voxels


def peer(folder):
    import SimpleITK as sitk

    reader = sitk.ImageSeriesReader()
    reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(folder)))
    return reader.Execute()


def processor_seconds(*jobs):
    """Each job's least, in turns. Unlike the clock's time, it does not count other programs."""
    times = np.zeros((3, len(jobs)))
    for turn, number in np.ndindex(times.shape):
        start = time.process_time()
        jobs[number]()
        times[turn, number] = time.process_time() - start
    return times.min(axis=0)


def reading(folder):
    import SimpleITK as sitk

    assert np.array_equal(ours(folder), sitk.GetArrayFromImage(peer(folder)))
    mine, theirs = processor_seconds(lambda: ours(folder), lambda: peer(folder))
    print(f"Read {SLICES} slices: {mine:.2f} s; SimpleITK {theirs:.2f} s, {theirs / mine:.1f}×")


def indexing(folder, collection):
    peaks = []

    def job():
        shutil.rmtree(collection, ignore_errors=True)
        peaks.append(process(*LIKECASE, "index", folder, "-c", collection))

    [seconds] = best_of(2, job)
    print(f"Index them: {seconds:.2f} s, {max(peaks):.0f} MB")


def rescanning(folder, collection):
    command = (*LIKECASE, "index", folder, "-c", collection)
    process(*command, "--method", "gfm")  # The quickest, since a rescan computes no features.
    [seconds] = best_of(3, lambda: process(*command))
    print(f"Rescan {SERIES * EACH:,} files: {seconds:.2f} s")


def main(data):
    print(machine())
    source = data / "formats" / "chest-ct"
    with tempfile.TemporaryDirectory() as name:
        scan, export = Path(name, "scan"), Path(name, "export")
        scan.mkdir()
        make(source, scan)
        make_export(source, export)
        # Before this process grows, since a child's peak memory starts from its parent's.
        indexing(scan, Path(name, "one"))
        rescanning(export, Path(name, "many"))
        reading(scan)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
