"""The routes under /api that search, and that give pictures: parse, call, show."""

import io
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, File, Form, HTTPException, Query, Response, UploadFile
from fastapi.responses import JSONResponse

from likecase.cases.picture import outlined
from likecase.results.sheets import contact_sheet
from likecase.web import inputs, outputs
from likecase.web.state import State

Files = Annotated[
    list[UploadFile],
    File(min_length=1, description="A picture, a DICOM file, a series' files, a zip or a volume."),
]


def _binary(*kinds: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {k: {} for k in kinds}}}}


router = APIRouter()


@router.post("/search", response_model=outputs.Hits)
def search(state: State, body: inputs.Search) -> Response:
    """The cases most like a case, an upload, words or a topic. `like` and `unlike` are feedback."""
    return JSONResponse(state.search(body).to_json())


@router.post("/answers", response_model=outputs.HeldHits)
def search_and_hold(state: State, body: inputs.HeldSearch) -> Response:
    """Search, and hold the answer for 15 minutes, so that it can be continued and exported."""
    return JSONResponse(state.search_and_hold(body))


@router.post("/search/file", response_model=outputs.Hits)
def search_file(
    state: State,
    file: Files,
    options: Annotated[str, Form(description="As for /api/search, in JSON.")] = "{}",
) -> Response:
    """Upload and search in one request, after which nothing of the query is held."""
    parsed = inputs.Options.model_validate_json(options)
    return JSONResponse(state.search_files(file, parsed).to_json())


@router.post("/uploads", response_model=outputs.Upload, status_code=201)
def upload(state: State, file: Files) -> Any:
    """Hold a decoded query in memory, until it has gone unused for 15 minutes."""
    return state.hold_upload(state.decode_one(file))


@router.post("/uploads/each", response_model=outputs.Uploads, status_code=201)
def upload_each(state: State, file: Files) -> Any:
    """Hold each picture and series that the files hold. Damaged files are named and left out."""
    items, skipped = state.decode_each(file)
    return {"images": list(map(state.hold_upload, items)), "skipped": skipped}


@router.post("/uploads/pacs", response_model=outputs.Uploads, status_code=201)
def fetch_from_pacs(state: State, body: inputs.Uids) -> Any:
    """Hold each picture and series of a study, or one series, from the server's own PACS."""
    items, skipped = state.fetch(body)
    return {"images": list(map(state.hold_upload, items)), "skipped": skipped}


@router.delete("/uploads/{upload}", status_code=204)
def forget_upload(state: State, upload: str) -> None:
    """Drop an upload from memory now."""
    state.forget_upload(upload)


@router.post("/export/{form}", **_binary("text/csv", "image/png"))
def export(state: State, form: Literal["csv", "sheet"], body: inputs.Export) -> Response:
    """A search's hits as a manifest, or as a sheet of pictures."""
    hits = state.exported(body)
    if form == "sheet":
        contact_sheet(hits.tile_rows()).save(file := io.BytesIO(), "PNG", compress_level=3)
        return _download(file.getvalue(), "image/png", "hits.png")
    with tempfile.TemporaryDirectory() as folder:
        hits.to_csv(path := Path(folder, "hits.csv"))
        return _download(path.read_bytes(), "text/csv", path.name)


@router.post("/parts", response_model=outputs.Parts)
def matching_parts(state: State, body: inputs.Comparison) -> Any:
    """Which parts of a query and of one hit match."""
    return state.parts(body)


@router.get("/thumbnail", **_binary("image/jpeg"))
def thumbnail(
    state: State,
    case: inputs.Text | None = None,
    upload: inputs.Text | None = None,
    slice: inputs.Natural | None = None,
    outline: inputs.Outline = "",
) -> Response:
    """A small picture of an upload, a case or a kept slice, with a hit's `outline` drawn in."""
    if case is not None and upload is None:
        data = state.collection.cases.thumbnail(state.case(case), slice)
    else:
        data = state.viewer_image(inputs.ImageName(case=case, upload=upload)).item.thumbnail()
    if not data:
        raise HTTPException(404, "That case has no thumbnail.")
    box = [float(share) for share in outline.split(",") if share]
    return Response(outlined(data, box), media_type="image/jpeg")


@router.get("/film", name="film", response_model=outputs.ViewerImage)
def viewer_image(state: State, name: Annotated[inputs.ViewedImage, Query()]) -> Any:
    """What a viewer must know of a case or an upload before it asks for pixels."""
    return state.viewer_image(name, name.slice).about


@router.get("/pixels", **_binary("application/octet-stream"))
def pixels(state: State, name: Annotated[inputs.SliceName, Query()]) -> Response:
    """One slice's real values, row by row and little-endian, of the image's type and shape."""
    values = state.viewer_image(name, name.slice).values(name.place)
    data = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    return Response(data, media_type="application/octet-stream")


def _download(data: bytes, kind: str, name: str) -> Response:
    return Response(data, 200, {"content-disposition": f'attachment; filename="{name}"'}, kind)
