"""The figures of the protocols that learn from examples."""

import os
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Figures:
    """Each method → its figures."""

    template: str
    heading: str
    methods: dict[str, dict[str, Any]]

    def __getitem__(self, method: str) -> dict[str, Any]:
        return self.methods[method]

    def to_json(self) -> dict[str, dict[str, Any]]:
        return self.methods

    def report(self, path: str | os.PathLike[str]) -> None:
        from likecase.evaluation.report import write_figures

        write_figures(self, path)
