"""Tell what a file holds, by its first bytes and else by its name."""

import os
import re
import stat
from typing import Literal

from likecase import limits
from likecase.errors import NotACaseError, UnreadableError
from likecase.sources.archives import UNZIP, archive_of, member_bytes

TIFF_ENDINGS = (".tif", ".tiff")
PICTURE_ENDINGS = (
    *(".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".avif", *TIFF_ENDINGS),
    *(".jp2", ".j2k", ".j2c", ".jpf", ".jpx"),
    *(".pgm", ".ppm", ".pbm", ".pnm", ".pfm"),
)
VOLUME_ENDINGS = (".nii", ".nii.gz", ".hdr", ".hdr.gz", ".nrrd", ".nhdr", ".mha", ".mhd")
DICOM_ENDINGS = (".dcm", ".dicom", ".ima")
SPREADSHEET_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".txt", *SPREADSHEET_ENDINGS)

DICOM_SIGNATURE = b"DICM"
TIFF_SIGNATURE = re.compile(rb"II[*+]\0|MM\0[*+]")
PICTURE_SIGNATURE = re.compile(
    rb"\x89PNG | \xff\xd8\xff | BM....\0{4} | GIF8[79]a | RIFF....WEBP | ....ftypavi[fs]"
    rb"| \0\0\0\x0cjP\x20\x20 | \xff\x4f\xff\x51 | P[1-6]\s+(\#[^\n]*\n\s*)*\d+\s+\d+\s",
    re.VERBOSE | re.DOTALL,
)

TO_PICTURE, TO_VOLUME = "convert it to PNG or TIFF", "convert it to NIfTI"
UNSUPPORTED_SIGNATURES = {
    rb"....ftyp(hei[cxms]|hev[cx])": f"a HEIF image, which is not supported; {TO_PICTURE}",
    rb"\xff\x0a|\0\0\0\x0cJXL ": f"a JPEG XL image, which is not supported; {TO_PICTURE}",
    rb"\xff\xd8\xff\xf7": f"a JPEG-LS image, which is read only within DICOM; {TO_PICTURE}",
    rb"8BPS\0": f"a Photoshop image, which is not supported; {TO_PICTURE}",
}
# What a file with one of these endings is, and the way out.
UNSUPPORTED_KINDS = {
    ".svs .ndpi .scn .mrxs .bif .vms .vmu .czi .vsi .isyntax .qptiff": (
        "a whole-slide image",
        "export a picture from it",
    ),
    ".heic .heif .jxl .jxr .wdp .jls .ljpeg .psd .xcf .exr .tga .pcx .sgi .ras .qoi .dds .ico .svg"
    " .eps .emf .wmf .pict .fits": ("a picture in the format {ending}", TO_PICTURE),
    ".dng .cr2 .cr3 .nef .arw .orf .raf .rw2": ("a camera's raw picture", TO_PICTURE),
    ".nd2 .lif .oib .oif .oir .ims .zvi .dm3 .dm4": ("a microscope's own file", TO_PICTURE),
    ".e2e .fda .fds .vol .oct": ("an eye scanner's own file", "export it as DICOM"),
    ".mgh .mgz .mnc .mnc.gz .par .rec .brik .brik.gz .head .gipl .gipl.gz .vtk .vti .mrc .mif"
    " .mif.gz .nii.bz2 .nii.zst .nrrd.gz .mha.gz": ("a volume in the format {ending}", TO_VOLUME),
    ".mp4 .m4v .avi .mov .mkv .webm .mpg .mpeg .wmv": ("a video", "export its frames as pictures"),
    ".dcm.gz .png.gz .jpg.gz .tif.gz .tiff.gz .pgm.gz .ppm.gz .dcm.bz2 .ppm.bz2": (
        "an image that is compressed as {ending}",
        "expand it",
    ),
}
UNSUPPORTED_ENDINGS = {
    ending: f"{kind.format(ending=ending)}, which is not supported; {advice}"
    for endings, (kind, advice) in UNSUPPORTED_KINDS.items()
    for ending in endings.split()
}
RAW_ENDINGS = (".raw", ".raw.gz", ".zraw", ".img", ".img.gz")
# These may or may not hold images, so they are counted apart and are no failure.
CONTAINERS = {
    "NumPy, MATLAB or HDF5 file": (".npy", ".npz", ".mat", ".h5", ".hdf5"),
    "unopened tar, rar or 7z archive": (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".rar", ".7z"),
}

Format = Literal["picture", "tiff", "dicom"]


def checked_format(path: str, *, expected: bool = True) -> Format:
    """The format of a picture or DICOM file, which may be in a zip file.

    Raises UnreadableError for an image that is not supported. Any other file raises that too if an
    image was `expected`, and else NotACaseError.
    """
    start, name = _first_bytes(path), path.lower()
    if cause := _unsupported(name, start):
        raise UnreadableError(f"it is {cause}")
    if not (found := _format_of(name, start)):
        if expected:
            raise UnreadableError("it is not a PNG, JPEG, TIFF, DICOM or other known image")
        kinds = (kind for kind, endings in CONTAINERS.items() if name.endswith(endings))
        raise NotACaseError(next(kinds, "non-image file"))
    if not start:
        raise UnreadableError("it is empty")
    if not archive_of(path) and os.path.getsize(path) > limits.FILE_BYTES:
        raise UnreadableError(f"it is larger than the limit of {limits.FILE_BYTES >> 30} GiB")
    return found


def is_picture(path: str) -> bool:
    return path.lower().endswith(PICTURE_ENDINGS)


def is_tiff(path: str) -> bool:
    return path.lower().endswith(TIFF_ENDINGS)


def is_flat_picture(path: str) -> bool:
    """Whether the name alone shows it to be one picture."""
    return is_picture(path) and not may_be_stack(path)


def may_be_stack(path: str) -> bool:
    """Whether it is named as a picture in a format that often has several pages or frames."""
    return path.lower().endswith((*TIFF_ENDINGS, ".gif", ".webp"))


def is_volume(path: str) -> bool:
    """Whether it is named as a NIfTI, Analyze, NRRD or MetaImage file."""
    return path.lower().endswith(VOLUME_ENDINGS)


def is_table(path: str) -> bool:
    return path.lower().endswith(TABLE_ENDINGS)


def _first_bytes(path: str) -> bytes:
    if archive_of(path):
        if path.lower().endswith(".zip"):
            raise UnreadableError("it is a zip file in a zip file; unzip the outer one")
        if is_volume(path):
            raise UnreadableError(f"it is a volume file in a zip file; {UNZIP}")
        return member_bytes(path, 132)
    mode = os.stat(path).st_mode
    if stat.S_ISDIR(mode):
        os.scandir(path).close()  # A folder that cannot be listed says why.
    if not stat.S_ISREG(mode):
        raise UnreadableError("it is a folder or a device, where an image file is expected")
    with open(path, "rb") as file:
        return file.read(132)


def _unsupported(name: str, start: bytes) -> str | None:
    """What the file is and the way out, if it is an image in a format that is not read."""
    if start[128:] == DICOM_SIGNATURE:
        return None
    for signature, cause in UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return cause
    if PICTURE_SIGNATURE.match(start):
        return None
    if name.endswith(RAW_ENDINGS) and not _format_of(name, start):
        return f"raw voxels; give the .hdr, .mhd or .nhdr header that names it, or {TO_VOLUME}"
    last_two = re.search(r"(\.\w+)?(\.\w+)$", name)
    return last_two and UNSUPPORTED_ENDINGS.get(last_two[0], UNSUPPORTED_ENDINGS.get(last_two[2]))


def _format_of(name: str, start: bytes) -> Format | None:
    if start[128:] == DICOM_SIGNATURE:  # Before TIFF, since the preamble may be a TIFF header.
        return "dicom"
    if TIFF_SIGNATURE.match(start):
        return "tiff"
    if PICTURE_SIGNATURE.match(start):
        return "picture"
    # Without its preamble, a DICOM file starts with a low element of group 0002 or 0008.
    lacks_preamble = start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0"
    if lacks_preamble or name.endswith(DICOM_ENDINGS):
        return "dicom"
    return "picture" if is_picture(name) else None
