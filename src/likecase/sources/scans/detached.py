"""Headers whose voxels lie in other files: .hdr, .nhdr and .mhd."""

import gzip
import os
import re
from itertools import islice

from likecase import limits

HEADER_BYTES = 2**24
"""How far a text header is read. One that lists a file for each slice can be long."""
DATA_FILE = re.compile(rb"(?im)^[ \t]*(?:ElementDataFile\s*[=:]|data ?file:(?!=))(.+)\n?")
BLANK_LINE = re.compile(rb"\n\r?\n")
NUMBERED = re.compile(r"(.*%\d?\d?d\S*)\s+(-?\d+)\s+(-?\d+)\s+(-?[1-9]\d*)(?:\s+\d+)?")


def files_of(path: str) -> list[str]:
    """A volume file and, if it is a detached header, the files that hold its voxels."""
    if not path.lower().endswith((".hdr", ".hdr.gz", ".nhdr", ".mhd")) or not os.path.isfile(path):
        return [path]
    if path.lower().endswith((".hdr", ".hdr.gz")):
        named = [image_of_pair(path)]
    else:
        with open(path, "rb") as file:
            named = data_files(path, file.read(HEADER_BYTES))
    return [path, *filter(os.path.isfile, named)]


def is_self_contained(path: str) -> bool:
    """Whether a volume file surely holds its own voxels, so that reading it opens no other."""
    name = path.lower()
    with gzip.open(path) if name.endswith(".gz") else open(path, "rb") as file:
        start = file.read(HEADER_BYTES)
    if name.endswith(".nrrd"):
        end = BLANK_LINE.search(start)
        return bool(end and start.startswith(b"NRRD") and not DATA_FILE.search(start[: end.end()]))
    if name.endswith(".mha"):  # ITK parses this header, so every mention of the field counts.
        named = re.findall(rb"ElementDataFile([^\n]*)", start)
        return {b"".join(rest.split()) for rest in named} == {b"=LOCAL"}
    is_nifti = start[344:348] == b"n+1\0" or start[4:8] == b"n+2\0"
    return is_nifti and name.endswith((".nii", ".nii.gz"))


def data_files(path: str, header: bytes) -> list[str]:
    """The files that a NRRD or MetaImage header names: one, a list, or a numbered run."""
    if not (found := DATA_FILE.search(header)):
        return []
    names = [value := os.fsdecode(found[1].strip())]
    if value.upper() == "LOCAL":
        return []
    if re.fullmatch(r"LIST(\s+\w+)?", value):
        names = [os.fsdecode(line.strip()) for line in header[found.end() :].splitlines() if line]
    elif run := NUMBERED.fullmatch(value):
        first, last, step = map(int, run.groups()[1:])
        numbers = range(first, last + (1 if step > 0 else -1), step)
        names = [run[1] % number for number in islice(numbers, limits.SLICES)]
    return [os.path.normpath(os.path.join(os.path.dirname(path), name)) for name in names]


def image_of_pair(header: str) -> str:
    """The .img file beside an Analyze or NIfTI .hdr file."""
    stem = re.sub(r"(?i)\.hdr(\.gz)?$", "", header)
    names = [stem + ending for ending in (".img", ".img.gz", ".IMG")]
    return next(filter(os.path.isfile, names), names[0])


def header_of_pair(path: str) -> str:
    """The .hdr file beside an .img file, since users name either. Any other path as it is."""
    stem, is_image = re.subn(r"(?i)\.img(\.gz)?$", "", path)
    names = [stem + ending for ending in (".hdr", ".hdr.gz", ".HDR") if is_image]
    return next(filter(os.path.isfile, names), path)
