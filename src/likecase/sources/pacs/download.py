"""Download one series by WADO-RS, as files in a temporary folder."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from likecase import limits
from likecase.errors import UnreadableError
from likecase.sources.failures import explained
from likecase.sources.pacs.address import UID, Address
from likecase.sources.pacs.connection import RefusedError, chunks_of, get, open_session

if TYPE_CHECKING:
    from requests import Response, Session

PARTIAL_CONTENT = 206
NOT_ACCEPTABLE = (400, 406, 415)
DICOM_FILES = 'multipart/related; type="application/dicom"'
# Uncompressed first, then the lossless syntaxes, and last those of files that are stored lossy.
SYNTAXES = ("1", "4.70", "4.80", "4.90", "5", "4.57", "4.50", "4.51", "4.81", "4.91")
ACCEPTS = (
    f"{DICOM_FILES}; transfer-syntax=*",
    DICOM_FILES,
    ", ".join(
        f"{DICOM_FILES}; transfer-syntax=1.2.840.10008.1.2.{ending}; q={1 - place / 20:g}"
        for place, ending in enumerate(SYNTAXES)
    ),
)
"""As stored, then in the server's default syntax, then in any of those that can be decoded."""


@contextmanager
def downloaded(url: str) -> Iterator[list[str]]:
    """One series' files, named by their UIDs. They are private, and last for the block."""
    from likecase.sources.dicom.files import open_dicom
    from likecase.sources.dicom.parsing import text_of

    with tempfile.TemporaryDirectory(prefix="likecase-") as folder:
        with open_session(Address.of(url)) as session:
            paths = _retrieve(session, url, folder)
        for place, path in enumerate(paths):
            with suppress(UnreadableError), explained():
                if re.fullmatch(UID, uid := text_of(open_dicom(path), "SOPInstanceUID")):
                    paths[place] = os.path.join(folder, uid)
                    os.replace(path, paths[place])
        yield paths


def _retrieve(session: Session, url: str, folder: str) -> list[str]:
    save = partial(_save_parts, folder)
    for accept in ACCEPTS[:-1]:
        try:
            return get(session, url, accept, save)
        except RefusedError as refusal:
            if refusal.status not in NOT_ACCEPTABLE:
                raise
    return get(session, url, ACCEPTS[-1], save)


def _save_parts(folder: str, reply: Response) -> list[str]:
    """A file for each part of the reply, none of which is held in memory."""
    from python_multipart.multipart import MultipartParser, parse_options_header

    paths: list[str] = []
    ended: list[bool] = []

    def begin() -> None:
        if len(paths) >= limits.SLICES:
            raise UnreadableError(f"it has more than {limits.SLICES:,} instances")
        paths.append(os.path.join(folder, f"part-{len(paths)}"))
        open(paths[-1], "wb").close()

    def add(data: bytes, start: int, end: int) -> None:
        with open(paths[-1], "ab") as file:
            file.write(data[start:end])

    boundary = parse_options_header(reply.headers["Content-Type"])[1][b"boundary"]
    parser = MultipartParser(
        boundary,
        {"on_part_begin": begin, "on_part_data": add, "on_end": lambda: ended.append(True)},
    )
    for chunk in chunks_of(reply, limits.PACS_SERIES_BYTES):
        parser.write(chunk)
    if not ended:
        raise EOFError
    if not paths or reply.status_code == PARTIAL_CONTENT:
        raise UnreadableError("the PACS sent only a part of it, or nothing; try again later")
    return paths
