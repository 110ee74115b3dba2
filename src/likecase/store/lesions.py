"""What is kept to learn where lesions lie: each one's overview, and the patch tokens of some."""

from collections.abc import Mapping

from likecase.arrays import Array, IntArray
from likecase.cases.overview import Overview
from likecase.store.database import Database
from likecase.store.parts import Numbers, Parts

OVERVIEW = "overview"
SURVEY, WHOLE = "survey ", "whole "
"""Followed by a key of features: a case's tokens for the finder, and its overview's descriptors."""
FINDER = "lesion finder "


class LesionStore:
    def __init__(self, database: Database) -> None:
        self._parts = Parts(database)

    def save_overview(self, number: int, overview: Overview | None) -> None:
        """In place of any that the case had."""
        self._parts.drop(OVERVIEW, [number])
        if overview:
            self._parts.put(
                [(OVERVIEW, number, "", overview.jpeg), (OVERVIEW, number, "box", overview.box)]
            )

    def with_overviews(self) -> IntArray:
        return self._parts.holders(OVERVIEW)

    def overviews(self, numbers: Numbers) -> list[Overview]:
        jpegs = self._parts.each(OVERVIEW, numbers)
        boxes = [self._parts.one(OVERVIEW, int(number), "box") for number in numbers]
        return list(map(Overview, jpegs, boxes))

    def save_survey(self, features: str, number: int, fields: Mapping[str, Array]) -> None:
        """The field "" holds the tokens."""
        self._parts.put((SURVEY + features, number, *field) for field in fields.items())

    def surveyed(self, features: str) -> IntArray:
        return self._parts.holders(SURVEY + features)

    def survey_field(self, features: str, numbers: Numbers, field: str) -> list[Array]:
        return [self._parts.one(SURVEY + features, int(number), field) for number in numbers]

    def drop_surveys(self, features: str, numbers: Numbers) -> None:
        self._parts.drop(SURVEY + features, numbers)

    def drop_features(self, features: str) -> None:
        for kind in (SURVEY, WHOLE, FINDER):
            self._parts.drop(kind + features)

    def forget(self, number: int) -> None:
        """Drop what was computed from a case's overview, and every finder that it has taught."""
        for name in self._parts.names(number):
            if name.startswith(SURVEY):
                self._parts.drop(FINDER + name.removeprefix(SURVEY))
            if name.startswith((SURVEY, WHOLE)):
                self._parts.drop(name, [number])
