"""Tell what a file holds, by its first bytes and else by its name."""

from typing import Literal

PICTURE_MARKS = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp")
DICOM_ENDINGS = (".dcm", ".dicom", ".ima")
SPREADSHEET_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".txt", *SPREADSHEET_ENDINGS)
SLIDE_ENDINGS = (".svs", ".ndpi", ".scn", ".mrxs", ".bif", ".vms", ".czi")

Format = Literal["picture", "dicom", "slide", "other"]


def format_of(path: str) -> Format:
    with open(path, "rb") as file:
        start = file.read(132)
    if start[128:] == b"DICM":  # Before TIFF, since a DICOM preamble may be a TIFF header.
        return "dicom"
    if path.lower().endswith(SLIDE_ENDINGS):
        return "slide"
    if start.startswith(PICTURE_MARKS) or (start[:2] == b"BM" and start[6:10] == bytes(4)):
        return "picture"
    # Without its preamble, a DICOM file starts with a low element of group 0002 or 0008.
    is_bare = start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0"
    if is_bare or path.lower().endswith(DICOM_ENDINGS):
        return "dicom"
    return "picture" if is_picture(path) else "other"


def is_picture(path: str) -> bool:
    return path.lower().endswith(PICTURE_ENDINGS)


def is_table(path: str) -> bool:
    return path.lower().endswith(TABLE_ENDINGS)
