"""A workbook's sheets as CSV, made in another process: a tiny file can claim any size."""

import csv
import datetime
import io
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from likecase import limits
from likecase.errors import LikecaseError, UnreadableError
from likecase.sources.isolation import isolated


def sheets_of(name: str, data: bytes) -> list[str]:
    """The text of each sheet in a workbook's bytes."""
    try:
        return isolated(_sheets, data, seconds=limits.WORKBOOK_SECONDS)
    except UnreadableError:
        raise LikecaseError(
            f"{name} is damaged, locked or too large: over {limits.TABLE_BYTES >> 20} MiB unzipped "
            f"or {limits.WORKBOOK_CELLS:,} cells, as one far-away cell can make it. "
            "Save the table as CSV."
        ) from None


def _sheets(data: bytes) -> list[str]:
    from python_calamine import CalamineWorkbook, MergedCellsNotSupported

    size, cells, texts = len(data), 0, []
    with suppress(zipfile.BadZipFile):  # An xls file is no zip file.
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
    if size > limits.TABLE_BYTES:
        raise UnreadableError
    with _memory_up_to(2**29 + 8 * size):
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in book.sheet_names:
            try:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                merges = sheet.merged_cell_ranges
            except MergedCellsNotSupported:
                sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []
            last_row, last_column = sheet.end or (0, 0)
            cells += last_row * (last_column + 1) + sum(abs(b[0] - a[0]) for a, b in merges)
            if cells > limits.WORKBOOK_CELLS:
                raise UnreadableError
            rows = sheet.to_python(skip_empty_area=False)
            # A cell merged down over several rows, as a patient's often is, belongs to each.
            for (top, left), (bottom, _) in merges:
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            csv.writer(text := io.StringIO()).writerows(map(_cell_text, row) for row in rows)
            texts.append(text.getvalue())
    return texts


def _cell_text(value: object) -> str:
    # A sheet keeps 15 digits. With its exponent, a longer id is seen to be spoilt.
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value).removesuffix(" 00:00:00" if isinstance(value, datetime.datetime) else "")


@contextmanager
def _memory_up_to(size: int) -> Iterator[None]:
    with ExitStack() as restore:
        if sys.platform == "linux":
            import resource

            before = resource.getrlimit(resource.RLIMIT_DATA)
            restore.callback(resource.setrlimit, resource.RLIMIT_DATA, before)
            with suppress(ValueError):  # The limit is lower already.
                resource.setrlimit(resource.RLIMIT_DATA, (size, before[1]))
        yield
