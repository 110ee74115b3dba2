"""The routes under /api that list and change the collection: parse, call, show."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from likecase import limits
from likecase.searching.text.excerpts import keyword_places
from likecase.searching.topics.saved import Topic
from likecase.store.history import Undone
from likecase.web import inputs, outputs
from likecase.web.listing import public_version
from likecase.web.settings import UPLOAD_FILES, UPLOAD_STUDY_IMAGES
from likecase.web.state import State

MOST_VALUES = 200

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
        "selection": inputs.MOST_LABELLED,
        "study_images": UPLOAD_STUDY_IMAGES,
    }
    settings = {"viewer": state.settings.viewer, "has_pacs": bool(state.settings.pacs)}
    # The revision is read first, so that a change in between is noticed at the next look.
    return revision(state) | state.listing.info() | settings | {"limits": allowed}


@router.get("/revision")
def revision(state: State) -> dict[str, str]:
    """A text that changes whenever anything in the collection does. It is cheap to poll."""
    return {"revision": public_version(state.collection.cases.version())}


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


@router.post("/ids", response_model=list[str])
def ids(state: State, body: inputs.IdRequest) -> Response:
    """The ids of all the cases that meet the conditions, in the order of their pages."""
    return JSONResponse(state.listing.ids(body.where, body.among))


@router.post("/matches", response_model=dict[str, list[outputs.Span]])
def matching_words(state: State, body: inputs.Reading) -> Any:
    """For each of a case's columns, where the words of `text` start and stop, in code points."""
    columns = state.collection[state.case(body.case)].columns
    return {name: keyword_places(cell, body.text) for name, cell in columns.items()}


@router.get("/values")
def column_values(state: State, column: inputs.Text, text: inputs.Text = "") -> dict[str, int]:
    """A column's commonest values that contain the text, and their counts."""
    found = [pair for pair in state.listing.values(column) if text.casefold() in pair[0].casefold()]
    return dict(found[:MOST_VALUES])


@router.post("/map", response_model=outputs.Map)
def case_map(state: State, body: inputs.MapRequest) -> Response:
    """A place on a plane for each case, near those that look like it."""
    return JSONResponse(state.listing.map(body.method, body.where))


@router.put("/labels")
def label(state: State, body: inputs.Labelling) -> dict[str, int]:
    """Set or clear the label of cases. No later indexing changes it."""
    return {"labelled": state.collection.label(body.label, state.cases(body.cases), mode=body.mode)}


@router.post("/labels/reset")
def reset_labels(state: State, body: inputs.Selection) -> dict[str, int]:
    """Drop the labels that were set by hand, so that those of the cases' tables show again."""
    return {"reset": state.collection.reset_labels(state.cases(body.cases))}


@router.post("/remove")
def remove(state: State, body: inputs.Selection) -> dict[str, int]:
    """Erase cases from the collection, for good. Their files are not touched."""
    return {"removed": state.collection.remove(state.cases(body.cases))}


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
    """Save a topic, in place of any of that name, or add examples to one."""
    like, unlike = state.cases(body.like), state.cases(body.unlike)
    if body.mode == "add":
        return state.collection.topics.add_examples(body.name, like, unlike)
    return state.collection.topics.train(body.name, like, unlike, method=body.method)


@router.delete("/topics", status_code=204)
def remove_topic(state: State, name: inputs.Text) -> None:
    """Forget a topic. Its cases stay."""
    state.collection.topics.remove(name)
