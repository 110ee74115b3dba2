"""Draw a line of text in any script, with the machine's fonts where the shipped one has none."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from PIL import ImageDraw, ImageFont

from likecase.progress import notify

UNASSIGNED = "\U0010ffff"
"""No font has this character, so each draws its sign for a missing one."""


def draw_text(
    draw: ImageDraw.ImageDraw, start: tuple[float, float], text: str, colour: str, size: int
) -> None:
    """Write from `start`, the left end of the baseline."""
    x, y = start
    for run, font in _runs(text, size):
        draw.text((x, y), run, colour, font, "ls")
        x += font.getlength(run)


def text_width(text: str, size: int) -> float:
    return sum(font.getlength(run) for run, font in _runs(text, size))


def _runs(text: str, size: int) -> Iterator[tuple[str, ImageFont.FreeTypeFont]]:
    """The pieces that each need one font. What no font has is spelt by its code points."""
    for path, characters in groupby(text, _font_with):
        run = "".join(one if path else f"<{ord(one):04X}>" for one in characters)
        yield run, _font(path or _shipped_font(), size)


@cache
def _font_with(character: str) -> str | None:
    """The path of a font that has this character."""
    if character.isascii() or _has(_shipped_font(), character):
        return _shipped_font()
    fonts = _installed_fonts()
    for path in fonts:
        if _has(path, character):
            # The next character is likely of the same script, and must join up with this one.
            fonts.insert(0, fonts.pop(fonts.index(path)))
            return path
    _tell_of_missing_font()
    return None


def _has(path: str, character: str) -> bool:
    try:
        font = ImageFont.truetype(path, 24, layout_engine=ImageFont.Layout.BASIC)
        return bytes(font.getmask(character)) != bytes(font.getmask(UNASSIGNED))
    except OSError:  # A damaged font, or one of bitmaps in other sizes.
        return False


@cache
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


@cache
def _shipped_font() -> str:
    """Matplotlib's DejaVu, found without its slow import."""
    package = Path(getattr(find_spec("matplotlib"), "origin", "")).parent
    return str(package / "mpl-data/fonts/ttf/DejaVuSans.ttf")


@cache
def _installed_fonts() -> list[str]:
    """Regular styles first. macOS's LastResort has only placeholders."""
    from matplotlib.font_manager import findSystemFonts

    paths = [path for path in findSystemFonts() if "LastResort" not in path]
    return sorted(paths, key=lambda path: ("Bold" in path or "Italic" in path, path))


@cache
def _tell_of_missing_font() -> None:
    notify(
        "No font on this machine has the script of some labels, so the sheet spells them by "
        "their Unicode numbers. Install one that has it, such as Noto Sans."
    )
