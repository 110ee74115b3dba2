"""Whether probabilities that were calibrated on the cases hold for a query of this form."""

from likecase.searching.lesions.forms import LESIONS, Form, Mix
from likecase.searching.lesions.proposal import Proposal
from likecase.searching.request import Request

FAIR_SHARE = 0.25
"""The least share of the labelled cases that must have the query's form."""

RELIABLE = 0.7
"""The least hit rate of a finder whose boxes get a differential."""

LEAST_CHANCE = 0.25
"""The least chance of lying on a lesion with which one box gets a differential."""

_SEEN_ALIKE = {
    Form.POINT: (Form.POINT, Form.CROP),
    Form.CROP: (Form.POINT, Form.CROP, Form.WHOLE),
    Form.WHOLE: (Form.WHOLE, Form.CROP),
}


def mismatch(form: Form, cases: Mix, request: Request) -> str | None:
    """Why the labelled `cases` cannot speak for a query of this form. None if they can."""
    if request.regions:
        return (
            "The marked region was sought within whole pictures, and a label does not say which "
            "part of its picture it is for. Search without the mark for the whole picture's."
        )
    if request.is_compared_whole:
        return (
            "The labels are those of marked lesions, and where lesions lie could not be learnt, so "
            "whole pictures were compared. Mark the query's lesion."
        )
    if form is Form.OTHER or cases.share(_SEEN_ALIKE.get(form, [form])) >= FAIR_SHARE:
        return None
    usual = cases.commonest
    reason = f"The query is {form.one}, but the labels were learnt from {usual.many}."
    return f"{reason} Mark its lesion as they are marked." if usual in LESIONS else reason


def doubt_about(proposal: Proposal) -> str | None:
    """Why a region that likecase chose is too unsure to get a differential. None if it is not."""
    confirm = "If the box is right, search with it; otherwise move it."
    if not proposal.is_familiar:
        return "The query's picture is unlike those in which this collection's lesions lie."
    if proposal.hit_rate < RELIABLE:
        return (
            f"In this collection, a box that likecase chooses is on the lesion only "
            f"{proposal.hit_rate:.0%} of the time. {confirm}"
        )
    if proposal.slice is not None:
        return f"likecase chose the slice, but has learnt only from slices with a lesion. {confirm}"
    if proposal.chance < LEAST_CHANCE:
        return f"Nothing in the query looks much like this collection's lesions. {confirm}"
    return None
