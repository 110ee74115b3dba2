"""Where each frame of a DICOM image lies, and which acquisition it belongs to."""

import math
import zlib
from functools import cached_property

import numpy as np
from pydicom import Dataset
from pydicom.tag import Tag

from likecase.sources.dicom.parsing import (
    for_frame,
    items_of,
    number_of,
    numbers_of,
    private_numbers,
    text_of,
)
from likecase.sources.dicom.series import Numbers, Plane

# Each attribute comes with the functional group in which an enhanced image keeps it.
SETTINGS = (
    ("MRTimingAndRelatedParameters", "FlipAngle"),
    ("MRImageFrameType", "FrameType"),
    ("CTImageFrameType", "FrameType"),
    ("MRArterialSpinLabeling", "ASLContext"),
    ("CTReconstruction", "ConvolutionKernel"),
    ("CTXRayDetails", "KVP"),
    ("MultienergyCTCharacteristics", "MonoenergeticEnergyEquivalent"),
    ("PixelMeasures", "SliceThickness"),
)
CLASSIC_SETTINGS = ("ImageType", "SequenceName", "ConvolutionKernel", "KVP", "FlipAngle")
CLOCKS = ("TriggerTime", "AcquisitionNumber", "AcquisitionTime", "InstanceNumber")
DELAYS = ("InversionTime", "NominalPercentageOfCardiacPhase", "FrameReferenceTime")
SPATIAL = ("InStackPositionNumber", "ImagePositionPatient", "PlanePositionSequence")

COMPONENTS = {"P": "PHASE", "R": "REAL", "I": "IMAGINARY"}
"""The letters by which a classic ImageType says that it is not a magnitude image."""
GE_COMPONENT = (0x0043, "GEMS_PARM_01", 0x2F)
PRIVATE_DIFFUSION = (
    ((0x0019, "SIEMENS MR HEADER", 0x0C), "IS"),
    ((0x0019, "SIEMENS MR HEADER", 0x0E), "FD"),
    ((0x0043, "GEMS_PARM_01", 0x39), "IS"),
    *(((0x0019, "GEMS_ACQU_01", element), "DS") for element in (0xBB, 0xBC, 0xBD)),
    ((0x2001, "Philips Imaging DD 001", 0x03), "FL"),
    *(((0x2005, "Philips MR Imaging DD 001", element), "FL") for element in (0xB0, 0xB1, 0xB2)),
)
"""Where the makers of classic MR images keep the b-value and the gradient's direction."""

OTHER_SPACINGS = ("ImagerPixelSpacing", "ImagePlanePixelSpacing", "NominalScannedPixelSpacing")


class PlaneReader:
    """Reads the plane of any frame of one classic, enhanced or SPECT image."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._is_enhanced = any(
            items_of(dataset, f"{kind}FunctionalGroupsSequence") for kind in ("PerFrame", "Shared")
        )
        self._image_type = text_of(dataset, "ImageType").split("\\")
        self._is_spect = not {"RECON TOMO", "RECON GATED TOMO"}.isdisjoint(self._image_type)

    def plane(self, frame: int) -> Plane:
        position, orientation = self.place(frame)
        describe = self._enhanced if self._is_enhanced else self._classic
        return describe(Plane(position, orientation, self.spacing(frame), 0.0, ()), frame)

    def place(self, frame: int) -> tuple[Numbers, Numbers]:
        """The position of the frame's first pixel, and its direction cosines."""
        dataset = self._dataset
        detectors = items_of(dataset, "DetectorInformationSequence") if self._is_spect else ()
        position, orientation = (
            numbers_of(detectors[0] if detectors else self._group(frame, group), tag, count)
            for group, tag, count in (
                ("PlanePosition", "ImagePositionPatient", 3),
                ("PlaneOrientation", "ImageOrientationPatient", 6),
            )
        )
        if orientation and not _is_orthonormal(orientation):
            orientation = ()
        if not position and (location := numbers_of(dataset, "SliceLocation")):
            return (0.0, 0.0, *location), ()
        if detectors and position and orientation:  # Of the first slice (PS3.3 C.8.4.15).
            number = self._slice_numbers[frame] - 1 if self._slice_numbers else frame
            depth = number * number_of(dataset, "SpacingBetweenSlices")
            moved = position + depth * np.cross(orientation[:3], orientation[3:])
            position = tuple(moved.tolist())
        return position, orientation

    def spacing(self, frame: int) -> Numbers:
        """Millimetres between slices, rows and columns. If unknown, 1 and the pixels' shape."""
        measures = self._group(frame, "PixelMeasures")
        thickness = number_of(measures, "SliceThickness")
        pixel = numbers_of(measures, "PixelSpacing", 2)
        if not (pixel and all(map(_is_length, pixel))):
            pixel = self._aspect(frame), 1.0
        return thickness if _is_length(thickness) else 1.0, *pixel

    def _aspect(self, frame: int) -> float:
        """A pixel's height over its width."""
        tags = self._group(frame, "FramePixelDataProperties")
        for tag in (*OTHER_SPACINGS, "PixelAspectRatio"):
            pair = numbers_of(tags, tag, 2) or numbers_of(self._dataset, tag, 2)
            if pair and min(pair) > 0 and _is_length(pair[0] / pair[1]):
                return pair[0] / pair[1]
        return 1.0

    def _classic(self, plane: Plane, frame: int) -> Plane:
        dataset = self._dataset
        is_mr = text_of(dataset, "Modality") == "MR"
        moment = number_of(dataset, "TemporalPositionIdentifier")
        if self._is_spect and self._time_slots:
            moment = self._time_slots[frame]
        settings = [text_of(dataset, tag) for tag in CLASSIC_SETTINGS]
        return plane._replace(
            echo=self._echo(numbers_of(dataset, "EchoTime")),
            time=(moment, *self._clocks),
            component=self._classic_component() if is_mr else 0,
            contrast=(
                self._classic_diffusion() if is_mr else 0,
                _checksum(*settings, plane.spacing[0]),
            ),
            delay=sum(number_of(dataset, tag) for tag in DELAYS),
        )

    def _classic_component(self) -> int:
        dataset, names = self._dataset, COMPONENTS.values()
        stated = [COMPONENTS.get(word, word) for word in self._image_type[2:]]
        stated.append(text_of(dataset, "ComplexImageComponent"))
        named = next((word for word in stated if word in names), "")
        return _checksum(named, *private_numbers(dataset, GE_COMPONENT, "SS"))

    def _classic_diffusion(self) -> int:
        private = [private_numbers(self._dataset, tag, kind) for tag, kind in PRIVATE_DIFFUSION]
        return _diffusion(self._dataset, self._dataset, *private)

    def _enhanced(self, plane: Plane, frame: int) -> Plane:
        content = self._group(frame, "FrameContent")
        heart = self._group(frame, "CardiacSynchronization")
        diffusion = self._group(frame, "MRDiffusion")
        gradient = items_of(diffusion, "DiffusionGradientDirectionSequence") or [diffusion]
        component = text_of(self._group(frame, "MRImageFrameType"), "ComplexImageComponent")
        settings = [text_of(self._group(frame, group), tag) for group, tag in SETTINGS]
        dimensions = numbers_of(content, "DimensionIndexValues", None)
        others = (index for n, index in enumerate(dimensions) if n not in self._spatial_dimensions)
        trigger, acquisition, time, instance = self._clocks
        return plane._replace(
            echo=self._echo(numbers_of(self._group(frame, "MREcho"), "EffectiveEchoTime")),
            time=(
                number_of(content, "TemporalPositionIndex"),
                number_of(heart, "NominalCardiacTriggerDelayTime") or trigger,
                number_of(content, "FrameAcquisitionNumber") or acquisition,
                number_of(content, "FrameAcquisitionDateTime") or time,
                instance,
            ),
            component=_checksum(component, text_of(content, "StackID")),
            contrast=(_diffusion(diffusion, gradient[0]), _checksum(*settings), *others),
            delay=number_of(heart, "NominalPercentageOfCardiacPhase"),
            dimensions=dimensions,
        )

    def _echo(self, stated: Numbers) -> float:
        return round(stated[0] if stated else number_of(self._dataset, "EchoNumbers"), 1)

    def _group(self, frame: int, name: str) -> Dataset:
        return for_frame(self._dataset, frame, name) if self._is_enhanced else self._dataset

    @cached_property
    def _clocks(self) -> Numbers:
        return tuple(number_of(self._dataset, tag) for tag in CLOCKS)

    @cached_property
    def _spatial_dimensions(self) -> set[int]:
        """Which of an enhanced image's dimensions count its slices."""
        dimensions, spatial = items_of(self._dataset, "DimensionIndexSequence"), map(Tag, SPATIAL)
        pointers = [dimension.get("DimensionIndexPointer") for dimension in dimensions]
        return {pointers.index(tag) for tag in spatial if tag in pointers}

    @cached_property
    def _slice_numbers(self) -> Numbers:
        return self._vector("SliceVector")

    @cached_property
    def _time_slots(self) -> Numbers:
        return self._vector("TimeSlotVector")

    def _vector(self, keyword: str) -> Numbers:
        """One number for each frame of a nuclear medicine image (PS3.3 C.8.4.8), or none."""
        return numbers_of(self._dataset, keyword, int(number_of(self._dataset, "NumberOfFrames")))


def _diffusion(weighting: Dataset, gradient: Dataset, *private: Numbers) -> int:
    b_value = numbers_of(weighting, "DiffusionBValue")
    direction = numbers_of(gradient, "DiffusionGradientOrientation", 3)
    numbers = (number for some in (b_value, direction, *private) for number in some)
    return _checksum(*(round(number, 2) + 0.0 for number in numbers))


def _checksum(*values: str | float) -> int:
    """A number in place of values that are only compared, and may be free text. 0 if all blank."""
    return zlib.crc32(ascii(values).encode()) if any(values) else 0


def _is_length(millimetres: float) -> bool:
    return 1e-4 < millimetres < 1e4


def _is_orthonormal(cosines: Numbers) -> bool:
    across, down = cosines[:3], cosines[3:]
    errors = (math.hypot(*across) - 1, math.hypot(*down) - 1, math.dist(across, down) - 2**0.5)
    return max(map(abs, errors)) < 0.05
