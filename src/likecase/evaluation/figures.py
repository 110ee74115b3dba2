"""The figures of the protocols that learn from examples."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Figures(ABC):
    """Each method → its figures."""

    heading: str
    methods: dict[str, dict[str, Any]]
    has_patients: bool
    """Whether any case has a patient id."""

    def __getitem__(self, method: str) -> dict[str, Any]:
        return self.methods[method]

    def to_json(self) -> dict[str, dict[str, Any]]:
        return self.methods

    @abstractmethod
    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that needs no other."""
