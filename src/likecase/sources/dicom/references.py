"""Which images a DICOM SEG or RTSTRUCT was drawn on."""

from collections.abc import Iterator, Sequence

from pydicom import Dataset

from likecase.errors import UnreadableError
from likecase.sources.dicom.header import uid_of
from likecase.sources.dicom.identity import identity_tags
from likecase.sources.dicom.parsing import items_for_frame, items_of, numbers_of, text_of
from likecase.sources.dicom.series import Series, hashed_uid
from likecase.sources.scans.grids import Grid, SourceImages

ANOTHER_SCAN = "it was drawn on another scan; give it with the series it refers to"


def source_images(series: Series, first: Dataset) -> SourceImages:
    """What a mask may refer to in a series, whose first file is `first`."""
    own = hashed_uid(uid_of(first, "SOPInstanceUID"))
    return SourceImages(
        patient=identity_tags(first)["patient_id"],
        series=uid_of(first, "SeriesInstanceUID"),
        frames=tuple((frame.instance or own, frame.number) for frame in series.frames),
        is_multi_frame=numbers_of(first, "NumberOfFrames") > (1,),
    )


def referenced_series(mask: Dataset) -> list[str]:
    """The UIDs of the series that a mask lists."""
    return list(filter(None, (uid_of(item, "SeriesInstanceUID") for item in _series_items(mask))))


def referenced_frames(mask: Dataset) -> set[tuple[str, int | None]]:
    """The hashed UID of each image that is drawn on, with each frame's number from 0, if given."""
    references = [
        image
        for frame in range(len(items_of(mask, "PerFrameFunctionalGroupsSequence")))
        for image in _sources(mask, frame)
    ]
    for roi in items_of(mask, "ROIContourSequence"):
        for contour in items_of(roi, "ContourSequence"):
            references += items_of(contour, "ContourImageSequence")
    return {frame for image in references or _listed_images(mask) for frame in _frames_of(image)}


def check_same_scan(mask: Dataset, spaces: set[str], grid: Grid) -> None:
    """Raise UnreadableError if a mask, in one of these frames of reference, is of another scan.

    It may be of another series of the same patient, if the two share a frame of reference.
    """
    shares_space = grid.space in map(hashed_uid, spaces - {""})
    if grid.space and spaces - {""} and not shares_space:
        raise UnreadableError(ANOTHER_SCAN)
    if not (scan := grid.images) or scan.series in (series := referenced_series(mask)):
        return
    instances = {instance for instance, _ in referenced_frames(mask)}
    if not instances.isdisjoint(instance for instance, _ in scan.frames):
        return
    patient = identity_tags(mask)["patient_id"]
    if patient and scan.patient and patient != scan.patient:
        raise UnreadableError("it is another patient's; give it with the series it refers to")
    if (series or instances) and not shares_space:
        raise UnreadableError(ANOTHER_SCAN)


def referenced_places(mask: Dataset, frame: int, scan: SourceImages) -> list[int] | None:
    """The places among a scan's slices of those that a SEG's frame names. None if it names none."""
    listed = _listed_images(mask)
    sources = _sources(mask, frame) or (listed if len(listed) == 1 else [])
    if not sources:
        return None
    if any(text_of(image, "SpatialLocationsPreserved") not in ("", "YES") for image in sources):
        raise UnreadableError(
            "its pixels are not those of the image it refers to; resample it onto that image"
        )
    named = {one for image in sources for one in _frames_of(image)}
    places = []
    for place, (instance, number) in enumerate(scan.frames):
        if (instance, None) in named and scan.is_multi_frame:
            raise UnreadableError(
                "it does not say which frame of the image it marks; export it with frame numbers"
            )
        if (instance, number) in named or (instance, None) in named:
            places.append(place)
    return places


def _series_items(mask: Dataset) -> Iterator[Dataset]:
    yield from items_of(mask, "ReferencedSeriesSequence")
    for study in items_of(mask, "StudiesContainingOtherReferencedInstancesSequence"):
        yield from items_of(study, "ReferencedSeriesSequence")
    for space in items_of(mask, "ReferencedFrameOfReferenceSequence"):
        for study in items_of(space, "RTReferencedStudySequence"):
            yield from items_of(study, "RTReferencedSeriesSequence")


def _listed_images(mask: Dataset) -> Sequence[Dataset]:
    """The images that the mask as a whole refers to."""
    return items_of(mask, "SourceImageSequence") or [
        image
        for series in _series_items(mask)
        for sequence in ("ReferencedInstanceSequence", "ContourImageSequence")
        for image in items_of(series, sequence)
    ]


def _sources(mask: Dataset, frame: int) -> list[Dataset]:
    """The images from which one frame of a SEG was derived."""
    derivations = items_for_frame(mask, frame, "DerivationImage")
    return [image for one in derivations for image in items_of(one, "SourceImageSequence")]


def _frames_of(reference: Dataset) -> list[tuple[str, int | None]]:
    instance = hashed_uid(uid_of(reference, "ReferencedSOPInstanceUID"))
    numbers = [int(n) - 1 for n in numbers_of(reference, "ReferencedFrameNumber", None)]
    return [(instance, number) for number in numbers] if numbers else [(instance, None)]
