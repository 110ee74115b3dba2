"""Commands that search."""

import json
import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import likecase
from likecase.cli.hit_columns import chosen_names
from likecase.cli.hit_tables import show_hits
from likecase.cli.options import (
    FAILED,
    Box,
    Columns,
    Encoding,
    Folder,
    Json,
    check_outputs,
    exit_if,
    numbers,
    table_input,
)
from likecase.cli.search_options import typed_options, with_search_options
from likecase.cli.show import study_named
from likecase.errors import UsageError
from likecase.progress import notify


@with_search_options
def search(
    folder: Folder,
    queries: Annotated[
        list[str] | None,
        Argument(metavar="[QUERY]...", help="A case's id, an image, a series, or a manifest."),
    ] = None,
    *,
    box: Box = None,
    point: Annotated[
        str | None,
        Option(
            metavar="X,Y[,Z]", help="The lesion's centre in pixels or voxels, or as X,Y,Zmm in LPS."
        ),
    ] = None,
    slice: Annotated[
        int | None, Option(metavar="N", help="The slice, frame or page, from 0.")
    ] = None,
    mask: Annotated[
        Path | None, Option(metavar="FILE", help="A mask, SEG or RTSTRUCT: one search a lesion.")
    ] = None,
    mask_value: Annotated[
        int | None, Option(metavar="N", help="Only this value, segment or ROI of the mask.")
    ] = None,
    columns: Columns = None,
    encoding: Encoding = None,
    show: Annotated[
        list[str] | None,
        Option(metavar="COLUMN,...", help="The columns to print, in full, such as label,age,path."),
    ] = None,
    as_json: Json = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write the hits as a manifest.")
    ] = None,
    sheet: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw the query and its hits.")
    ] = None,
    **flags: Any,
) -> None:
    """Find the cases most like a query or some words, or list those that meet conditions."""
    from likecase.results.hits import write_csv
    from likecase.results.sheets import save_sheet
    from likecase.sources.gathering import is_tabular

    queries = queries or []
    check_outputs([*queries], csv, sheet)
    options = typed_options(flags)
    marks = _marks(box, point, slice, mask, mask_value)
    with likecase.Collection(folder) as collection:
        shown = chosen_names(show, collection.info()["columns"]) if show else []
        found: Iterable[likecase.Hits]
        if not queries:
            found = [collection.search(None, **marks, **options)]
        elif marks and len(queries) > 1:
            raise UsageError("A mark is in one query. To mark several, list them in a manifest.")
        elif not any(map(is_tabular, queries)):
            given = [likecase.Entry(query, **marks) if marks else query for query in queries]
            found = list(collection.search_many(given, **options))
            if all(hits.error for hits in found):
                if len(queries) == 1 and study_named(collection, queries[0]):
                    notify("That is the name of a study. To search with it, add --as-study.")
                elif not any(os.path.exists(query) or {*query} & {*"./\\"} for query in queries):
                    notify(f"To search by words, use: --text {shlex.quote(' '.join(queries))}")
                raise Exit(FAILED)
        elif marks:
            raise UsageError("A manifest marks its own lesions, in columns such as x, y and mask.")
        else:
            opened = [
                table_input(query, columns, encoding)
                if is_tabular(query) and (columns or encoding)
                else query
                for query in queries
            ]
            found = collection.search_many(opened, **options)
        answers, failed = [], False
        for hits in found:
            if as_json:
                print(json.dumps(hits.to_json()))
            else:
                show_hits(hits, shown, is_suggested=bool(options.get("suggest")))
            failed |= bool(hits.error)
            answers += [hits] if csv or sheet else []
        if csv:
            write_csv(answers, csv)
        if sheet:
            save_sheet([row for hits in answers for row in hits.tile_rows()], sheet)
    exit_if(failed)


def _marks(
    box: str | None, point: str | None, slice: int | None, mask: Path | None, mask_value: int | None
) -> dict[str, Any]:
    """The keywords that mark a lesion or a slice in the query. Empty if no flag does."""
    if mask_value is not None and mask is None:
        raise UsageError("--mask-value goes with --mask.")
    if (box, point, slice, mask) == (None, None, None, None):
        return {}
    return {
        "box": numbers(box),
        "point": numbers(point and point.removesuffix("mm")),
        "millimetres": bool(point and point.endswith("mm")),
        "slice": slice,
        "mask": mask,
        "mask_value": mask_value,
    }


def blobs(
    image: Annotated[str, Argument(metavar="IMAGE")],
    sheet: Annotated[Path, Option(metavar="FILE.png", help="Where to draw them.")] = Path(
        "blobs.png"
    ),
    box: Box = None,
) -> None:
    """Draw an image's regions and their ellipses, as the blobs method sees them."""
    check_outputs([image], sheet)
    likecase.draw_blobs(likecase.Entry(image, box=numbers(box))).save(sheet, "PNG")
    notify(f"The blobs are drawn in {sheet}.")


def demo(
    sheet: Annotated[Path, Option(metavar="FILE.png", help="Where to draw the hits.")] = Path(
        "likecase-demo.png"
    ),
) -> None:
    """Index the medical samples that pydicom ships, and search them."""
    from likecase.cli.demo import searched_samples

    check_outputs([], sheet)
    with searched_samples() as hits:
        show_hits(hits)
        hits.sheet(sheet)
    notify(f"The query and its hits are drawn in {sheet}.")
