"""HTML pages that need no other file."""

import base64
import html
import io
import os
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from PIL import Image


def templates_of(package: str) -> Environment:
    """A package's templates, which escape all text and can extend base.html."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("likecase.results")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(
    templates: Environment, name: str, path: str | os.PathLike[str], /, **values: Any
) -> None:
    """Fill in one template, and write it."""
    write_html(path, templates.get_template(name).render(**values))


def write_html(path: str | os.PathLike[str], page: str) -> None:
    Path(path).write_text(page, encoding="utf-8", errors="replace")


def framed(page: str) -> str:
    """A page for a notebook's cell, in a frame that keeps its styles from the notebook."""
    style = "width: 100%; height: 720px; border: 0; background: white"
    return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def inline(picture: bytes | Image.Image | None) -> str | None:
    """A picture, or a JPEG's bytes, as a data: URL."""
    if isinstance(picture, Image.Image):
        picture.save(file := io.BytesIO(), "JPEG", quality=92)
        picture = file.getvalue()
    return f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}" if picture else None
