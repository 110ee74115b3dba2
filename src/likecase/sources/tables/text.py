"""The text of a table or a report, decoded."""

from likecase import limits
from likecase.errors import LikecaseError, UsageError
from likecase.progress import notify


def read_text(path: str, encoding: str | None = None) -> str:
    """The file's text. A notice names the encoding if one other than Unicode had to be taken."""
    text, assumed = decoded(path, encoding)
    if assumed:
        notify(encoding_notice(path, assumed))
    return text


def decoded(path: str, encoding: str | None) -> tuple[str, str | None]:
    """The file's text, and the encoding that was assumed if it is neither named nor Unicode."""
    from bs4.dammit import UnicodeDammit

    data = read_bytes(path)
    if encoding:
        try:
            return data.decode(encoding), None
        except LookupError:
            raise UsageError(f"{encoding!r} is no encoding. Name one such as cp1251.") from None
        except UnicodeError:
            raise LikecaseError(f"{path} is not in {encoding}. Name another --encoding.") from None
    # A byte-order mark decides, and else the first of these that fits: what spreadsheets write.
    result = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    taken = result.original_encoding or "utf-8"
    return result.unicode_markup or "", None if taken.startswith("utf") else taken


def encoding_notice(name: str, encoding: str) -> str:
    return f"{name} is not Unicode, and was read as {encoding}. --encoding names another."


def read_bytes(path: str) -> bytes:
    """The contents of a file, unpacked if its name ends in .gz."""
    import gzip
    import zlib

    try:
        with gzip.open(path) if path.lower().endswith(".gz") else open(path, "rb") as file:
            data = file.read(limits.TABLE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or cut short"
        raise LikecaseError(f"{path} cannot be opened: {cause}.") from None
    if len(data) > limits.TABLE_BYTES:
        raise LikecaseError(f"{path} is over {limits.TABLE_BYTES >> 20} MiB. Split the table.")
    return data
