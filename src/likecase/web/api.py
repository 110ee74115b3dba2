"""The routes under /api: parse, call, show."""

import io
import secrets
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, File, Form, HTTPException, Query, Response, UploadFile
from fastapi.responses import JSONResponse

from likecase import limits
from likecase.cases.picture import outlined
from likecase.results.sheets import contact_sheet
from likecase.searching.topics import Topic
from likecase.store.history import Undone
from likecase.web import shapes
from likecase.web.settings import UPLOAD_FILES
from likecase.web.state import State

MOST_VALUES = 200

Files = Annotated[
    list[UploadFile],
    File(min_length=1, description="A picture, a DICOM file, a series' files, a zip or a volume."),
]


def _binary(*kinds: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {k: {} for k in kinds}}}}


router = APIRouter()


@router.get("/info", response_model=shapes.Info)
def info(room: State) -> Any:
    """Counts of cases, patients and labels; the columns, methods and topics; and the limits."""
    allowed = {
        "upload_megabytes": room.settings.upload_megabytes,
        "upload_files": UPLOAD_FILES,
        "pixels": limits.PIXELS,
        "voxels": limits.VOXELS,
        "hits": shapes.MOST_HITS,
    }
    return room.listing.info() | {"viewer": room.settings.viewer, "limits": allowed}


@router.post("/search", response_model=shapes.Hits)
def search(room: State, asked: shapes.Search) -> Response:
    """The cases most like a case, an upload or a topic. `like` and `unlike` are feedback."""
    return JSONResponse(room.search(asked).to_json())


@router.post("/search/file", response_model=shapes.Hits)
def search_file(
    room: State,
    file: Files,
    options: Annotated[str, Form(description="As for /api/search, in JSON.")] = "{}",
) -> Response:
    """Upload and search in one request, after which nothing of the query is held."""
    parsed = shapes.Options.model_validate_json(options)
    return JSONResponse(room.search_film(room.decoded(file), parsed).to_json())


@router.post("/uploads", response_model=shapes.Upload, status_code=201)
def upload(room: State, file: Files) -> Any:
    """Hold a decoded query in memory, until it has gone unused for 15 minutes."""
    film = room.uploads.put(key := secrets.token_urlsafe(12), room.decoded(file))
    return {"upload": key, "film": film.about}


@router.delete("/uploads/{upload}", status_code=204)
def forget_upload(room: State, upload: str) -> None:
    """Drop an upload from memory now."""
    room.uploads.drop(upload)


@router.post("/export/{form}", **_binary("text/csv", "image/png"))
def export(room: State, form: Literal["csv", "sheet"], asked: shapes.Search) -> Response:
    """A search's hits as a manifest, or as a sheet of pictures."""
    hits = room.search(asked)
    if form == "sheet":
        contact_sheet([hits.tiles()]).save(file := io.BytesIO(), "PNG", compress_level=3)
        return _download(file.getvalue(), "image/png", "hits.png")
    with tempfile.TemporaryDirectory() as folder:
        hits.to_csv(path := Path(folder, "hits.csv"))
        return _download(path.read_bytes(), "text/csv", path.name)


@router.post("/parts", response_model=shapes.Parts)
def matching_parts(room: State, asked: shapes.Comparison) -> Any:
    """Which parts of a query and of one hit match."""
    return room.parts(asked)


@router.get("/case", response_model=shapes.Case)
def case(room: State, case: shapes.Text) -> Response:
    """One case, by its id."""
    return JSONResponse(room.collection[room.record(case).id].to_json())


@router.post("/cases", response_model=shapes.Page)
def cases(room: State, asked: shapes.Browse) -> Response:
    """A page of the cases that meet the conditions."""
    total, found = room.listing.page(asked.where, asked.offset, asked.limit)
    return JSONResponse({"total": total, "cases": [case.to_json() for case in found]})


@router.get("/values")
def column_values(room: State, column: shapes.Text, text: shapes.Text = "") -> dict[str, int]:
    """A column's commonest values that contain the text, and their counts."""
    found = [pair for pair in room.listing.values(column) if text.casefold() in pair[0].casefold()]
    return dict(found[:MOST_VALUES])


@router.post("/map", response_model=shapes.Map)
def case_map(room: State, asked: shapes.Chart) -> Response:
    """A place on a plane for each case, near those that look like it."""
    return JSONResponse(room.listing.map(asked.method, asked.where))


@router.get("/thumbnail", **_binary("image/jpeg"))
def thumbnail(
    room: State, case: shapes.Text, slice: shapes.Whole | None = None, outline: shapes.Outline = ""
) -> Response:
    """A case's small picture, or a slice's if that is kept, with a hit's `outline` drawn in."""
    if not (data := room.collection.store.thumbnail(room.record(case).id, slice)):
        raise HTTPException(404, "That case has no thumbnail.")
    box = [float(share) for share in outline.split(",") if share]
    return Response(outlined(data, box), media_type="image/jpeg")


@router.get("/film", response_model=shapes.ViewerImage)
def film(room: State, shown: Annotated[shapes.Shown, Query()]) -> Any:
    """What a viewer must know of a case or an upload before it asks for pixels."""
    return room.film(shown).about


@router.get("/pixels", **_binary("application/octet-stream"))
def pixels(room: State, shown: Annotated[shapes.Slice, Query()]) -> Response:
    """One slice's real values, row by row and little-endian, of the film's type and shape."""
    values = room.film(shown).values(shown.place)
    data = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    return Response(data, media_type="application/octet-stream")


@router.put("/labels")
def label(room: State, asked: shapes.Labelling) -> dict[str, int]:
    """Set or clear the label of cases. No later indexing changes it."""
    return {
        "labelled": room.collection.label(asked.label, room.cases(asked.cases), mode=asked.mode)
    }


@router.post("/labels/reset")
def reset_labels(room: State, asked: shapes.Selection) -> dict[str, int]:
    """Drop the labels that were set by hand, so that those of the cases' tables show again."""
    return {"reset": room.collection.reset_labels(room.cases(asked.cases))}


@router.post("/undo")
def undo(room: State) -> Undone:
    """Revert the last change of labels or topics, whoever made it."""
    return room.collection.undo()


@router.get("/topics")
def topics(room: State) -> list[Topic]:
    """The saved topics."""
    return room.collection.topics.all()


@router.put("/topics")
def train_topic(room: State, asked: shapes.Training) -> Topic:
    """Save a topic, in place of any of that name."""
    like, unlike = room.cases(asked.like), room.cases(asked.unlike)
    return room.collection.topics.train(asked.name, like, unlike, method=asked.method)


@router.delete("/topics", status_code=204)
def remove_topic(room: State, name: shapes.Text) -> None:
    """Forget a topic. Its cases stay."""
    room.collection.topics.remove(name)


def _download(data: bytes, kind: str, name: str) -> Response:
    return Response(data, 200, {"content-disposition": f'attachment; filename="{name}"'}, kind)
