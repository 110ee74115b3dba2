"""The first stage of a method: what features are, and the base of those that see pictures."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol, runtime_checkable

from likecase.arrays import Array, FloatArray
from likecase.cases.case import Kind
from likecase.cases.patches import Patches
from likecase.cases.picture import Item, Picture
from likecase.cases.scan import Scan


class Description(NamedTuple):
    """What indexing stores of one case under one kind of features."""

    descriptors: Array
    patches: Patches | None = None
    """Patch tokens, in which a query's region can be sought. Only networks give them."""


class Features(Protocol):
    """Turns cases into descriptors. It is called from several threads at once.

    Subclass it, or `PictureFeatures`, as a frozen dataclass whose `setting` fields `--set` changes.
    """

    kinds: ClassVar[tuple[Kind, ...]] = (Kind.PICTURE, Kind.VOLUME)
    """The kinds of case that it can describe."""

    is_embedding: ClassVar[bool] = False
    """Whether descriptors have one shape, and their cosine says how alike two cases are.

    If so, a query that is unlike every case can be recognised.
    """

    @property
    @abstractmethod
    def key(self) -> str:
        """Names the stored descriptors. Features with equal keys share them."""

    @abstractmethod
    def describe(self, items: Sequence[Item]) -> list[Array]:
        """The descriptors of each case in a batch."""

    def describe_for_indexing(self, items: Sequence[Item]) -> list[Description]:
        """The same descriptors, with whatever else is worth storing from the same pass."""
        return [Description(descriptors) for descriptors in self.describe(items)]

    def parts(self, descriptors: Array) -> Sequence[Array]:
        """One case's descriptors, split into those of its parts.

        A part is what gets a vector of its own, such as a slice of a series. Cases of several
        parts are compared part by part.
        """
        return [descriptors]

    def kind_profiles(self, parts: Sequence[Array]) -> list[FloatArray]:
        """Arrays of a unit vector a part, whose cosine says whether two images are of one kind.

        They help to recognise a query of another modality or anatomy. Most features have none.
        """
        return []


class PictureFeatures(Features):
    """Features that are computed one picture at a time."""

    @abstractmethod
    def __call__(self, picture: Picture) -> Array: ...

    def of_scan(self, scan: Scan) -> Array:
        """The descriptors of a volume, or of a lesion in one. By default, of its key slice."""
        return self(scan.key)

    def describe(self, items: Sequence[Item]) -> list[Array]:
        return [self.of_item(item) for item in items]

    def of_item(self, item: Item) -> Array:
        """A lone slice counts as the picture that a viewer shows."""
        if isinstance(item, Scan) and not item.displayed:
            return self.of_scan(item)
        return self(item.key)


PictureFunction = Callable[[Picture], Array]


@runtime_checkable
class Keyed(Protocol):
    """A user's function that names its own descriptors."""

    @property
    def key(self) -> str: ...


@dataclass(frozen=True)
class FunctionFeatures(PictureFeatures):
    """A plain function from a picture to an array, as features."""

    function: PictureFunction
    method_name: str

    @property
    def key(self) -> str:
        return self.function.key if isinstance(self.function, Keyed) else f"of {self.method_name}"

    def __call__(self, picture: Picture) -> Array:
        return self.function(picture)


def as_features(given: Features | PictureFunction, method_name: str) -> Features:
    if callable(given) and not isinstance(given, PictureFeatures):
        return FunctionFeatures(given, method_name)
    return given
