"""NIfTI-1, NIfTI-2 and Analyze 7.5 files, whose headers nibabel interprets."""

# mypy: allow-untyped-calls

import gzip
import math
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from likecase.arrays import Array
from likecase.errors import UnreadableError
from likecase.sources.scans.detached import image_of_pair
from likecase.sources.scans.header import (
    RAS_TO_LPS,
    VolumeHeader,
    is_sound_geometry,
    luminance,
    steps_in_3d,
)
from likecase.sources.scans.streams import CUT_SHORT, GZIP_SIGNATURE, read_bytes

MILLIMETRES_BY_UNIT_CODE = {1: 1e3, 3: 1e-3}
CIFTI_INTENTS = range(3000, 3100)
# Analyze's `orient` field → where x, y and z point in LPS.
ANALYZE_AXES = {
    0: [(1, 0, 0), (0, -1, 0), (0, 0, 1)],
    1: [(1, 0, 0), (0, 0, 1), (0, -1, 0)],
    2: [(0, -1, 0), (0, 0, 1), (1, 0, 0)],
    3: [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    4: [(1, 0, 0), (0, 0, -1), (0, -1, 0)],
    5: [(0, -1, 0), (0, 0, -1), (1, 0, 0)],
}


class NiftiFile:
    def __init__(self, path: str) -> None:
        self._fields = fields = _read_fields(path)
        self._is_pair = path.lower().endswith((".hdr", ".hdr.gz"))
        self._data_file = image_of_pair(path) if self._is_pair else path
        is_nifti = isinstance(fields, nibabel.Nifti1Header)
        if is_nifti and int(fields["intent_code"]) in CIFTI_INTENTS:
            raise UnreadableError("it is a CIFTI file, which holds a table of values and no image")
        rank, *lengths = map(int, fields["dim"])
        if not 1 <= rank <= len(lengths):
            raise UnreadableError(f"its header is damaged: it counts {rank} dimensions")
        x, y, z, *others = [*lengths[:rank], 1, 1]
        self._dtype = _data_type(fields)
        steps, origin = _nifti_geometry(fields) if is_nifti else _analyze_geometry(fields)
        volumes = math.prod(length or 1 for length in others)  # Some writers leave 0 for "unused".
        self.header = VolumeHeader((x, y, z), volumes, self._dtype.itemsize, steps, origin)

    def voxels(self) -> Array:
        fields = self._fields
        first = 0 if self._is_pair else len(fields.binaryblock) + 4
        with open(self._data_file, "rb") as file:
            is_zipped = file.peek(2).startswith(GZIP_SIGNATURE)
            if self._is_pair:  # Bare voxels can start with any bytes.
                is_zipped = self._data_file.endswith(".gz")
            offset = max(fields.get_data_offset(), first)
            data = read_bytes(file, "deflate" if is_zipped else None, self.header.length, offset)
        values = np.frombuffer(data, self._dtype).reshape(self.header.shape)
        if self._dtype.names:
            return luminance(structured_to_unstructured(values))
        return _rescaled(np.abs(values) if self._dtype.kind == "c" else values, fields)


def _read_fields(path: str) -> Any:
    """nibabel's header, without the extensions and repairs that its loader would add."""
    with open(path, "rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_SIGNATURE) else file
        start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    kinds: list[Any] = [nibabel.Nifti2Header, nibabel.Nifti1Header, nibabel.Spm99AnalyzeHeader]
    for kind in kinds:
        if kind.may_contain_header(start):
            return kind(start[: kind.sizeof_hdr], check=False)
    if path.lower().endswith(".hdr") and start[:1] in (b"#", b"!", b"E"):
        raise UnreadableError(
            "it is a Radiance, Interfile or ENVI header, which is not supported; convert the image"
        )
    raise UnreadableError(CUT_SHORT)


def _data_type(fields: Any) -> np.dtype[Any]:
    code = int(fields["datatype"])
    if code not in nibabel.nifti1.data_type_codes.value_set():
        raise UnreadableError(f"its header is damaged: there is no data type {code}")
    dtype: Any = nibabel.nifti1.data_type_codes.dtype[code]
    if not dtype.itemsize:
        raise UnreadableError(f"its data type, {code}, is not supported; save it in 8 to 64 bits")
    ordered: np.dtype[Any] = dtype.newbyteorder(fields.endianness)
    return ordered


def _nifti_geometry(fields: Any) -> tuple[Array, Array]:
    """Steps and origin by the sform, else by the qform, else by the voxel sizes alone."""
    scale = MILLIMETRES_BY_UNIT_CODE.get(int(fields["xyzt_units"]) % 8, 1.0)
    if fields["sform_code"] > 0:
        affine = fields.get_sform()[:3].T * RAS_TO_LPS * scale
        if fields["dim"][0] < 3 or not affine[2].any():
            affine[:3] = steps_in_3d(affine[:2])
        if is_sound_geometry(affine[:3], affine[3]):
            return affine[:3], affine[3]
    spacing = _voxel_sizes(fields)
    if fields["qform_code"] <= 0:
        return np.diag(spacing * scale), np.zeros(3)
    b, c, d = (float(fields[f"quatern_{name}"]) for name in "bcd")
    a = math.sqrt(max(0, 1 - b * b - c * c - d * d))
    steps = nibabel.quaternions.quat2mat([a, b, c, d]).T * spacing[:, None]
    steps[2] *= -1 if fields["pixdim"][0] < 0 else 1
    origin = np.array([float(fields[f"qoffset_{axis}"]) for axis in "xyz"])
    return steps * RAS_TO_LPS * scale, origin * RAS_TO_LPS * scale


def _analyze_geometry(fields: Any) -> tuple[Array, Array]:
    """The format has no origin. SPM's, in voxels, is taken where it is set, and else the centre."""
    orient = int.from_bytes(fields["orient"].item())
    steps = np.array(ANALYZE_AXES.get(orient, ANALYZE_AXES[0])) * _voxel_sizes(fields)[:, None]
    size, stated = fields["dim"][1:4].astype(float), fields["origin"][:3].astype(float)
    is_set = stated.any() and (np.abs(stated) < 2 * size).all()
    return steps, -((stated if is_set else (size + 1) / 2) - 1) @ steps


def _voxel_sizes(fields: Any) -> Array:
    sizes = np.abs(fields["pixdim"][1:4].astype(float))
    return np.where(sizes > 0, sizes, 1)


def _rescaled(values: Array, fields: Any) -> Array:
    """By the header's slope and intercept. A slope of 0 or NaN means that there are none."""
    slope = float(fields["scl_slope"])
    intercept = float(np.nan_to_num(fields.get("scl_inter", 0), posinf=0, neginf=0))
    if not (slope and math.isfinite(slope)) or (slope, intercept) == (1, 0):
        return values
    real = np.empty(values.shape, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for plane in np.ndindex(values.shape[:2]):  # In double precision, but in little memory.
            real[plane] = values[plane].astype(float) * slope + intercept
    return real
