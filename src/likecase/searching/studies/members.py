"""Give hits the other cases of their studies."""

from collections.abc import Sequence
from dataclasses import replace

from likecase import limits
from likecase.cases.case import Case
from likecase.results.hits import Hit
from likecase.results.matches import StudyCase
from likecase.store.store import Store
from likecase.store.studies import study_members


def with_study_cases(
    store: Store, hits: Sequence[Hit], numbers: Sequence[int], *, are_studies: bool = False
) -> list[Hit]:
    """The hits, which have these numbers, with `cases` for each that has company in its study.

    If they `are_studies`, every one has `cases`, and a case without a study names its own.
    """
    most = limits.STUDY_CASES if are_studies else limits.STUDY_CASES_OF_A_HIT
    found = []
    for hit, number in zip(hits, numbers, strict=True):
        members = study_members(store.database, number, most) if hit.study else [number]
        if are_studies or len(members) > 1:
            cases = (record.to_case(Case) for record in store.cases.numbered(members))
            listed = [StudyCase(case.id, case.path, case.label) for case in cases]
            hit = replace(hit, study=hit.study or hit.id, cases=listed)
        found.append(hit)
    return found
