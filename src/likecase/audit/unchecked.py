"""What an audit cannot check in a collection, so that finding nothing is not taken for a pass."""

from collections import Counter

import numpy as np

from likecase.arrays import IntArray
from likecase.audit import outliers
from likecase.audit.label_doubt import FEWEST_GROUPS
from likecase.audit.relations import Relations
from likecase.cases.case import Kind
from likecase.cases.labels import split_labels
from likecase.pipeline.method import Method
from likecase.progress import counted
from likecase.store.columns import Column


def unchecked(
    relations: Relations, method: Method, sides: Column | None, sizes: IntArray
) -> dict[str, str]:
    """A topic → a sentence on what was left out, and why."""
    store, numbers = relations.store, relations.numbers
    is_picture = ~np.isin(numbers, store.cases.numbers([Kind.SUBJECT]))
    hidden = np.count_nonzero(is_picture & ~np.isin(numbers, store.with_thumbnails()))
    without_size = np.count_nonzero(is_picture & ~sizes.all(1))
    without_vector = len(numbers) - len(store.methods.encoded(method.name))
    found = {
        "patients": _of_patients(relations),
        "leaks": _of_leaks(numbers, sides),
        "labels": _of_labels(relations),
        "outliers": len(np.unique(relations.inseparable)) < outliers.FEWEST
        and f"Outliers were not sought, since that takes {outliers.FEWEST} unrelated patients.",
        "vectors": without_vector
        and f"Labels and outliers were not judged in {_cases(without_vector)} without a vector "
        f"under {method.name}.",
        "thumbnails": hidden
        and f"For {_cases(hidden)} that must not be shown, only 32×32 fingerprints were compared. "
        "That can miss a cropped copy, and says nothing of blur.",
        "subjects": not is_picture.all()
        and "Subjects have no pictures, so only their exact copies were sought.",
        "sizes": without_size
        and f"The size of {_cases(without_size)} is not known. Index their sources again.",
    }
    return {topic: sentence for topic, sentence in found.items() if isinstance(sentence, str)}


def _of_patients(relations: Relations) -> str | None:
    patients = relations.store.cases.column("patient_key").codes[relations.numbers]
    if not patients.any():
        return (
            "No case has a patient id, so patients were not checked: one may be on both sides of "
            "a split, or back their own labels. Index a patient column, or take ids from the paths "
            "with --column patient=path:REGEX."
        )
    if missing := np.count_nonzero(patients == 0):
        return f"Patients were not checked for {_cases(missing)} without a patient id."
    if len(patients) > 1 and not np.ptp(patients):
        return "Every case has the same patient id. Name the real patients in a patient column."
    return None


def _of_leaks(numbers: IntArray, sides: Column | None) -> str | None:
    if sides is None:
        return "Leaks were not checked. Name the column that holds the split with --split."
    codes = sides.codes[numbers]
    if len(np.unique(codes[codes > 0])) < 2:
        return "The split's column has fewer than two values, so nothing could leak."
    if missing := np.count_nonzero(codes == 0):
        return f"Leaks were not checked for {_cases(missing)} on no side of the split."
    return None


def _of_labels(relations: Relations) -> str | None:
    cells = relations.store.cases.column("label").at(relations.numbers).tolist()
    held = set(zip(relations.inseparable.tolist(), cells, strict=True))
    pairs = {(group, name) for group, cell in held for name in split_labels(cell)}
    backing = Counter(name for _, name in pairs)
    if len(backing) < 2:
        return "Wrong labels and shortcuts were not sought, since that takes two different labels."
    sentences = []
    if missing := cells.count(None):
        sentences.append(f"Labels were not checked for {_cases(missing)} without one.")
    if rare := sum(count <= FEWEST_GROUPS for count in backing.values()):
        sentences.append(
            f"Cases with a label of at most {FEWEST_GROUPS} patients cannot be judged by others, "
            f"and are not flagged. That holds for {counted(rare, 'label')}."
        )
    return " ".join(sentences) or None


def _cases(count: int | np.intp) -> str:
    return counted(int(count), "case")
