"""Open a DICOM file at a bounded cost.

`dcmread` would inflate without limit, and walk through any run of zeros.
"""

import copy
import io
import zlib
from typing import Any, BinaryIO

from pydicom import Dataset, FileDataset, FileMetaDataset, uid
from pydicom.filereader import data_element_generator

from likecase import limits
from likecase.errors import UnreadableError
from likecase.sources.archives import archive_of, member_bytes
from likecase.sources.dicom.parsing import text_of

PIXEL_GROUP = 0x7FE0
CUT_SHORT = "it is cut short, or its header is wrong; copy or export it again"


def open_dicom(path: str, *, defer_bytes: int = 2**20) -> Dataset:
    """Read the header of a file or a zip member. Longer values are read when they are used."""
    with io.BytesIO(member_bytes(path)) if archive_of(path) else open(path, "rb") as stored:
        file: BinaryIO = stored
        if file.read(132)[128:] != b"DICM":
            file.seek(0)
        meta = FileMetaDataset(_elements(file, stop_when=lambda tag, *_: tag >> 16 != 2))
        if text_of(meta, "TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
            file = _inflated(file)
        implicit, little = _encoding(file)
        elements = _elements(file, defer_size=None if isinstance(file, io.BytesIO) else defer_bytes)
    dataset = FileDataset(path, elements, None, meta, implicit, little)
    if not meta and "SOPClassUID" not in dataset and "Rows" not in dataset:
        raise UnreadableError("it is damaged, or not the DICOM file that its name says")
    return with_transfer_syntax(dataset)


def with_transfer_syntax(dataset: Dataset) -> Dataset:
    """The dataset, marked as uncompressed if it names no syntax, as old files may not."""
    if hasattr(dataset, "file_meta") and text_of(dataset.file_meta, "TransferSyntaxUID"):
        return dataset
    named, big = copy.copy(dataset), dataset.original_encoding[1] is False
    named.file_meta = FileMetaDataset()
    named.file_meta.TransferSyntaxUID = (
        uid.ExplicitVRBigEndian if big else uid.ImplicitVRLittleEndian
    )
    return named


def _encoding(file: BinaryIO) -> tuple[bool, bool]:
    """Whether it is implicit, and little-endian. The first element is surer than the syntax."""
    start = file.read(6)
    file.seek(-len(start), io.SEEK_CUR)
    explicit = start[4:].isalpha() and start[4:].isupper()
    return not explicit, not (explicit and start[0] < start[1])


def _elements(file: BinaryIO, **options: Any) -> Any:
    """The elements up to the pixels, by tag. What follows them is padding or a signature."""
    elements = {}
    for element in data_element_generator(_ZeroGuard(file), *_encoding(file), **options):  # type: ignore[arg-type]
        elements[element.tag] = element
        if element.tag >> 16 == PIXEL_GROUP and element.tag.element >= 8:
            break
    return elements


class _ZeroGuard:
    """A file that refuses a long run of zeros, of which pydicom would make an item every eight."""

    def __init__(self, file: BinaryIO) -> None:
        self._read, self.seek, self.tell, self._blanks = file.read, file.seek, file.tell, 0

    def read(self, length: int) -> bytes:
        data = self._read(length)
        if length == 8:
            self._blanks = self._blanks + 1 if data == b"\0\0\0\0\0\0\0\0" else 0
            if self._blanks > 100:
                raise UnreadableError(CUT_SHORT)
        return data


def _inflated(file: BinaryIO) -> BinaryIO:
    stream, whole = zlib.decompressobj(-zlib.MAX_WBITS), io.BytesIO()
    while not stream.eof and (packed := file.read(2**14)):
        whole.write(stream.decompress(packed))
        if whole.tell() > limits.EXPANDED_BYTES:
            raise UnreadableError(
                f"it expands to more than {limits.EXPANDED_BYTES >> 30} GiB; export it uncompressed"
            )
    whole.seek(0)
    return whole
