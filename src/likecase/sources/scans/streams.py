"""The bytes of a volume's voxels, checked for their length and against their stream's checksum."""

import bz2
import os
import zlib
from collections.abc import Iterator
from typing import BinaryIO, Literal

from likecase import limits
from likecase.errors import UnreadableError

Compression = Literal["deflate", "bzip2"] | None
"""`deflate` stands for both of its wrappers, gzip and zlib."""

CHUNK = 2**20
GZIP_SIGNATURE = b"\x1f\x8b"
CUT_SHORT = "it is damaged or cut short; copy it again"


def read_bytes(file: BinaryIO, compression: Compression, length: int, skip: int = 0) -> memoryview:
    """`length` bytes from the file's position on, after `skip` more of the expanded stream.

    A compressed stream is read to its end, because that is where its checksum is.
    """
    if not compression:
        if os.fstat(file.fileno()).st_size < file.seek(skip, os.SEEK_CUR) + length:
            raise UnreadableError(CUT_SHORT)
        return memoryview(file.read(length))
    data = bytearray()
    for chunk in _expanded(file, compression):
        data += chunk[: skip + length - len(data)]
    if len(data) < skip + length:
        raise UnreadableError(CUT_SHORT)
    return memoryview(data)[skip:]


def expanded_length(file: BinaryIO, compression: Compression) -> int:
    """The length of a compressed stream's contents. Raises UnreadableError if it is damaged."""
    return sum(map(len, _expanded(file, compression)))


def _expanded(file: BinaryIO, compression: Compression) -> Iterator[bytes]:
    length = 0
    try:
        for chunk in _bzip2(file) if compression == "bzip2" else _deflate(file):
            length += len(chunk)
            if length > limits.FILE_BYTES + CHUNK:
                raise UnreadableError(f"it expands to more than {limits.FILE_BYTES >> 30} GiB")
            yield chunk
    except EOFError:
        raise UnreadableError(CUT_SHORT) from None
    except (zlib.error, OSError):
        raise UnreadableError("it is damaged, as its checksum shows; copy it again") from None


def _bzip2(file: BinaryIO) -> Iterator[bytes]:
    with bz2.BZ2File(file) as stream:
        while chunk := stream.read(CHUNK):
            yield chunk


def _deflate(file: BinaryIO) -> Iterator[bytes]:
    """The gzip module reads no zlib wrapper, and fails on harmless bytes after a sound stream."""
    packed = file.read(CHUNK)
    while True:
        stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
        while not stream.eof:
            packed = packed or file.read(CHUNK)
            chunk = stream.decompress(packed, CHUNK)
            if not (packed or chunk):
                raise EOFError
            packed = stream.unconsumed_tail
            yield chunk
        packed = stream.unused_data + file.read(len(GZIP_SIGNATURE))
        if not packed.startswith(GZIP_SIGNATURE):  # Tools such as bgzip write many streams.
            return
