"""Contact sheets: a query's picture beside those of its hits."""

import io
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle

from PIL import Image, ImageDraw

from likecase.cases.labels import split_labels
from likecase.cases.picture import THUMBNAIL, fitted
from likecase.progress import notify
from likecase.results.lettering import draw_text, text_width

HITS_ACROSS = 5
WIDEST = 8
"""A row without a query, such as the images of a study, is not wrapped up to this many tiles."""
MOST_ROWS = 250
"""A JPEG can be no taller. They hold 1,250 hits of one search."""
FOOTER = 30
GAP = 14
CAPTION = 46
BACKGROUND, INK, FAINT = "#14171c", "#f0f2f5", "#98a2b0"
LABEL_COLOURS = (
    "#56b4e9",
    "#f0a030",
    "#3ecf9e",
    "#e08ac0",
    "#f0e442",
    "#ff8066",
    "#a99bff",
    "#b5d66b",
)


@dataclass(frozen=True)
class Tile:
    """One picture of a sheet, with its caption. The picture is read only if it is drawn."""

    title: str
    label: str | None
    id: str
    picture: Callable[[], bytes | None]
    is_query: bool = False


def save_sheet(rows: Sequence[Sequence[Tile]], path: str | os.PathLike[str]) -> None:
    is_jpeg = os.fspath(path).lower().endswith((".jpg", ".jpeg"))
    contact_sheet(rows).save(path, "JPEG" if is_jpeg else "PNG", quality=92, compress_level=3)


def contact_sheet(rows: Sequence[Sequence[Tile]]) -> Image.Image:
    """A long row wraps. A query before its hits stands to their left."""
    placed = _placed(list(filter(None, rows)) or [[Tile("", "nothing", "", lambda: None)]])
    indent = GAP * any(map(_has_query_and_hits, rows))
    count, placed = len(placed), [one for one in placed if one[0] < MOST_ROWS]
    is_cut = len(placed) < count
    across, down = THUMBNAIL + GAP, THUMBNAIL + CAPTION + GAP
    columns, lines = 1 + max(column for _, column, _ in placed), 1 + placed[-1][0]
    size = columns * across + GAP + indent, lines * down + GAP + (FOOTER if is_cut else 0)
    sheet = Image.new("RGB", size, BACKGROUND)
    if is_cut:
        notify(remark := f"The sheet shows the first {len(placed):,} of {count:,} pictures.")
        draw_text(ImageDraw.Draw(sheet), (GAP, sheet.height - GAP), remark, INK, 15)
    labels = dict.fromkeys(label for _, _, tile in placed for label in split_labels(tile.label))
    colours = dict(zip(labels, cycle(LABEL_COLOURS)))
    for row, column, tile in placed:
        corner = GAP + column * across + (indent if column else 0), GAP + row * down
        own_colours = [colours[label] for label in split_labels(tile.label)] or [FAINT]
        sheet.paste(_drawn(tile, own_colours), corner)
    return sheet


def _placed(rows: Sequence[Sequence[Tile]]) -> list[tuple[int, int, Tile]]:
    """Each tile, with its line and its column on the sheet."""
    placed: list[tuple[int, int, Tile]] = []
    for tiles in rows:
        line, first = placed[-1][0] + 1 if placed else 0, int(_has_query_and_hits(tiles))
        placed += [(line, 0, tile) for tile in tiles[:first]]
        across = HITS_ACROSS if first or len(tiles) > WIDEST else WIDEST
        for n, tile in enumerate(tiles[first:]):
            placed.append((line + n // across, first + n % across, tile))
    return placed


def _has_query_and_hits(tiles: Sequence[Tile]) -> bool:
    return len(tiles) > 1 and tiles[0].is_query and not tiles[1].is_query


def _drawn(tile: Tile, colours: Sequence[str]) -> Image.Image:
    """A tile, with a stripe in the colour of each of its labels."""
    canvas = Image.new("RGB", (THUMBNAIL, THUMBNAIL + CAPTION), BACKGROUND)
    draw = ImageDraw.Draw(canvas)
    draw.rectangle((0, 0, THUMBNAIL, THUMBNAIL - 1), "black")
    if data := tile.picture():
        picture = fitted(Image.open(io.BytesIO(data)), THUMBNAIL)
        canvas.paste(picture, ((THUMBNAIL - picture.width) // 2, (THUMBNAIL - picture.height) // 2))
    else:
        left = (THUMBNAIL - text_width("no picture", 13)) / 2
        draw_text(draw, (left, THUMBNAIL / 2), "no picture", FAINT, 13)
    for n, colour in enumerate(colours):
        draw.rectangle((n * THUMBNAIL // len(colours), THUMBNAIL, THUMBNAIL, THUMBNAIL + 2), colour)
    without_label = "" if tile.is_query else "no label"
    label = " ".join((", ".join(split_labels(tile.label)) or without_label).split())[:60]
    size = 15 if text_width(label, 15) <= THUMBNAIL else 11
    while text_width(label, size) > THUMBNAIL:
        label = label[:-2] + "…"
    draw_text(draw, (0, THUMBNAIL + 21), label, colours[0] if len(colours) == 1 else INK, size)
    draw_text(draw, (0, THUMBNAIL + 40), tile.title, INK, 12)
    draw_text(draw, (THUMBNAIL - text_width(tile.id, 12), THUMBNAIL + 40), tile.id, FAINT, 12)
    return canvas
