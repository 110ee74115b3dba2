"""Zipped exports, whose members are read in memory and addressed as `export.zip/inner/path`."""

import io
import os
import re
import zipfile
from functools import lru_cache
from typing import BinaryIO

from likecase import limits
from likecase.errors import UnreadableError

UNZIP = "unzip it, and give the folder"
ENCRYPTED = 1

Listing = tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]
"""An open zip file, and its unhidden files by name."""


def is_archive(path: str) -> bool:
    return path.lower().endswith(".zip") and os.path.isfile(path)


def holds_files(path: str) -> bool:
    """Whether it is a folder, a zip file, or a folder in one."""
    if archive_of(path):
        return members(path) != [path]
    return os.path.isdir(path) or is_archive(path)


def archive_of(path: str) -> str | None:
    """The zip file that holds this path, if one does."""
    if ".zip/" not in path.lower():
        return None
    starts = (path[: found.end() - 1] for found in re.finditer(r"\.zip/", path, re.I))
    return next(filter(os.path.isfile, starts), None)


def members(path: str) -> list[str]:
    """The address of each unhidden file in a zip file, or at or under an address in one."""
    archive = archive_of(path) or path
    listed = _listing(archive)[1]
    if path[len(archive) + 1 :] in listed:
        return [path]
    addresses = (f"{archive}/{name}" for name in listed)
    return sorted(address for address in addresses if address.startswith(f"{path}/"))


def open_file(path: str) -> BinaryIO:
    """Open a file, or a member of a zip file, to read its bytes."""
    return io.BytesIO(member_bytes(path)) if archive_of(path) else open(path, "rb")


def member_bytes(path: str, length: int | None = None) -> bytes:
    """A member's contents, or only their start."""
    archive = archive_of(path) or path
    zipped, listed = _listing(archive)
    if not (member := listed.get(path[len(archive) + 1 :])):
        raise UnreadableError("there is no such file")
    if member.flag_bits & ENCRYPTED:
        raise UnreadableError(f"its archive has a password; {UNZIP}")
    # Only deflate is expanded in bounded steps, whatever size a member claims.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableError(f"its archive is packed by an unsupported method; {UNZIP}")
    if member.file_size > limits.EXPANDED_BYTES:
        raise UnreadableError(f"it expands to more than {limits.EXPANDED_BYTES >> 30} GiB; {UNZIP}")
    with zipped.open(member) as file:
        return file.read(length or member.file_size)


def _listing(archive: str) -> Listing:
    try:
        status = os.stat(archive)
        version = status.st_mtime_ns, status.st_ctime_ns, os.getpid()
        return _open_archive(archive, status.st_size, version)
    except OSError as error:
        raise UnreadableError(f"it cannot be opened ({error.strerror})") from None
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise UnreadableError("it is a damaged zip file, or cut short; copy it again") from None


@lru_cache(maxsize=8)
def _open_archive(archive: str, size: int, version: tuple[int, ...]) -> Listing:
    """Kept open, since reading the table of contents for each member takes quadratic time.

    `version` is only a key of the cache: a changed file, or a forked process, opens it anew.
    """
    zipped = zipfile.ZipFile(archive)
    files = [member for member in zipped.infolist() if not member.is_dir()]
    if len(files) > limits.ZIP_MEMBERS:
        raise UnreadableError(f"it holds more than {limits.ZIP_MEMBERS:,} files; {UNZIP}")
    expanded, times = sum(member.file_size for member in files), limits.ZIP_EXPANSION
    if expanded > max(limits.EXPANDED_BYTES, times * size):
        raise UnreadableError(f"it expands more than {times} times; if you trust it, {UNZIP}")
    # Without its dots, no address can climb out of the archive.
    named = {re.sub(r"^(\.?/)+", "", member.filename): member for member in files}
    hidden = re.compile(r"(^|/)(\.|__MACOSX/)")
    return zipped, {name: member for name, member in named.items() if not hidden.search(name)}
