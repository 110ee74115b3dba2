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
from likecase.searching.topics.saved import Topic
from likecase.store.history import Undone
from likecase.web import inputs, outputs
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


@router.get("/info", response_model=outputs.Info)
def info(state: State) -> Any:
    """Counts of cases, patients and labels; the columns, methods and topics; and the limits."""
    allowed = {
        "upload_megabytes": state.settings.upload_megabytes,
        "upload_files": UPLOAD_FILES,
        "pixels": limits.PIXELS,
        "voxels": limits.VOXELS,
        "hits": inputs.MOST_HITS,
    }
    return state.listing.info() | {"viewer": state.settings.viewer, "limits": allowed}


@router.post("/search", response_model=outputs.Hits)
def search(state: State, body: inputs.Search) -> Response:
    """The cases most like a case, an upload, words or a topic. `like` and `unlike` are feedback."""
    return JSONResponse(state.search(body).to_json())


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
    image = state.uploads.put(key := secrets.token_urlsafe(12), state.decoded(file))
    return {"upload": key, "film": image.about}


@router.delete("/uploads/{upload}", status_code=204)
def forget_upload(state: State, upload: str) -> None:
    """Drop an upload from memory now."""
    state.uploads.drop(upload)


@router.post("/export/{form}", **_binary("text/csv", "image/png"))
def export(state: State, form: Literal["csv", "sheet"], body: inputs.Search) -> Response:
    """A search's hits as a manifest, or as a sheet of pictures."""
    hits = state.search(body)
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


@router.get("/case", response_model=outputs.Case)
def case(state: State, case: inputs.Text) -> Response:
    """One case, by its id."""
    return JSONResponse(state.collection[state.case(case)].to_json())


@router.get("/study", response_model=outputs.CaseWithStudy)
def case_with_study(state: State, case: inputs.Text) -> Response:
    """One case, with all the cases of its study."""
    return JSONResponse(state.collection.cases.with_study(state.case(case)).to_json())


@router.post("/cases", response_model=outputs.Page)
def cases(state: State, body: inputs.Browse) -> Response:
    """A page of the cases that meet the conditions."""
    total, found = state.collection.cases.page(body.where, body.offset, body.limit)
    return JSONResponse({"total": total, "cases": [case.to_json() for case in found]})


@router.get("/values")
def column_values(state: State, column: inputs.Text, text: inputs.Text = "") -> dict[str, int]:
    """A column's commonest values that contain the text, and their counts."""
    found = [pair for pair in state.listing.values(column) if text.casefold() in pair[0].casefold()]
    return dict(found[:MOST_VALUES])


@router.post("/map", response_model=outputs.Map)
def case_map(state: State, body: inputs.MapRequest) -> Response:
    """A place on a plane for each case, near those that look like it."""
    return JSONResponse(state.listing.map(body.method, body.where))


@router.get("/thumbnail", **_binary("image/jpeg"))
def thumbnail(
    state: State,
    case: inputs.Text,
    slice: inputs.Natural | None = None,
    outline: inputs.Outline = "",
) -> Response:
    """A case's small picture, or a slice's if that is kept, with a hit's `outline` drawn in."""
    if not (data := state.collection.cases.thumbnail(state.case(case), slice)):
        raise HTTPException(404, "That case has no thumbnail.")
    box = [float(share) for share in outline.split(",") if share]
    return Response(outlined(data, box), media_type="image/jpeg")


@router.get("/film", name="film", response_model=outputs.ViewerImage)
def viewer_image(state: State, name: Annotated[inputs.ImageName, Query()]) -> Any:
    """What a viewer must know of a case or an upload before it asks for pixels."""
    return state.viewer_image(name).about


@router.get("/pixels", **_binary("application/octet-stream"))
def pixels(state: State, name: Annotated[inputs.SliceName, Query()]) -> Response:
    """One slice's real values, row by row and little-endian, of the image's type and shape."""
    values = state.viewer_image(name).values(name.place)
    data = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    return Response(data, media_type="application/octet-stream")


@router.put("/labels")
def label(state: State, body: inputs.Labelling) -> dict[str, int]:
    """Set or clear the label of cases. No later indexing changes it."""
    return {"labelled": state.collection.label(body.label, state.cases(body.cases), mode=body.mode)}


@router.post("/labels/reset")
def reset_labels(state: State, body: inputs.Selection) -> dict[str, int]:
    """Drop the labels that were set by hand, so that those of the cases' tables show again."""
    return {"reset": state.collection.reset_labels(state.cases(body.cases))}


@router.post("/undo")
def undo(state: State) -> Undone:
    """Revert the last change of labels or topics, whoever made it."""
    return state.collection.undo()


@router.get("/audit", response_model=outputs.Audit)
def audit(
    state: State,
    split: inputs.Text | None = None,
    same_subject: Annotated[float | None, Query(ge=0.01, le=1)] = None,
) -> Response:
    """What is wrong with the collection. The first call is slow: it compares all the pictures."""
    return JSONResponse(state.collection.audit(split, same_subject=same_subject).to_json())


@router.get("/topics")
def topics(state: State) -> list[Topic]:
    """The saved topics."""
    return state.collection.topics.all()


@router.put("/topics")
def train_topic(state: State, body: inputs.Training) -> Topic:
    """Save a topic, in place of any of that name."""
    like, unlike = state.cases(body.like), state.cases(body.unlike)
    return state.collection.topics.train(body.name, like, unlike, method=body.method)


@router.delete("/topics", status_code=204)
def remove_topic(state: State, name: inputs.Text) -> None:
    """Forget a topic. Its cases stay."""
    state.collection.topics.remove(name)


def _download(data: bytes, kind: str, name: str) -> Response:
    return Response(data, 200, {"content-disposition": f'attachment; filename="{name}"'}, kind)
