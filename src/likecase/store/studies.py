"""Which cases make up each study.

A study is one patient's, so a cell that several patients have, such as "1", is a study of each.
"""

import numpy as np

from likecase.arrays import IntArray
from likecase.store.blocks import span
from likecase.store.database import Database


def first_cases(database: Database) -> IntArray:
    """For each case number, the lowest number in its study. A case without a study has its own."""
    numbers, studies, patients = database.integers(
        """SELECT group_concat(number), group_concat(study), group_concat(coalesce(patient, 0))
           FROM cases WHERE study IS NOT NULL"""
    )
    order = np.lexsort((numbers, patients, studies))
    numbers, studies, patients = numbers[order], studies[order], patients[order]
    is_first = np.ones(len(numbers), bool)
    is_first[1:] = (studies[1:] != studies[:-1]) | (patients[1:] != patients[:-1])
    firsts = np.arange(span(database))
    firsts[numbers] = numbers[is_first][is_first.cumsum() - 1]
    return firsts


def study_members(database: Database, number: int, most: int = -1) -> list[int]:
    """The first `most` cases of this case's study, in the order in which they were indexed."""
    sql = """SELECT other.number FROM cases AS own JOIN cases AS other INDEXED BY cases_by_study
             ON other.study = own.study AND other.patient IS own.patient
             WHERE own.number = ? AND other.study IS NOT NULL ORDER BY other.number LIMIT ?"""
    return [member for (member,) in database.rows(sql, [number, most])] or [number]
