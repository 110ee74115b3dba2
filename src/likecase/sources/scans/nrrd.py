"""NRRD files, whose headers pynrrd interprets. Its own reader would bound and verify no stream."""

import io
import re
from typing import Any, BinaryIO

import nrrd
import numpy as np

from likecase.arrays import Array
from likecase.errors import UnreadableError
from likecase.sources.scans.detached import BLANK_LINE, DATA_FILE, HEADER_BYTES, data_files
from likecase.sources.scans.header import (
    RAS_TO_LPS,
    VolumeHeader,
    luminance,
    millimetres_in,
    steps_in_3d,
)
from likecase.sources.scans.streams import CUT_SHORT, Compression, expanded_length, read_bytes

COMPRESSIONS: dict[str, Compression] = {
    "raw": None,
    "gzip": "deflate",
    "gz": "deflate",
    "bzip2": "bzip2",
    "bz2": "bzip2",
}
TEXT_ENCODINGS = ("ascii", "text", "txt", "hex")
SPATIAL_KINDS = ("domain", "space", "???", "none")
COLOUR_KINDS = ("3-color", "4-color", "rgb-color", "rgba-color")
SIGNS_TO_LPS = {
    **dict.fromkeys(("ras", "right-anterior-superior"), RAS_TO_LPS),
    **dict.fromkeys(("las", "left-anterior-superior"), np.array([1, -1, 1])),
}


class NrrdFile:
    def __init__(self, path: str) -> None:
        text = _header_text(path)
        self._fields = fields = _parsed(text)
        self._parts = [(name, 0) for name in data_files(path, text)] or [(path, len(text))]
        self._sizes = sizes = [int(size) for size in fields["sizes"]]
        self._encoding, self._dtype = fields["encoding"].lower(), _data_type(fields)
        if self._encoding not in (*COMPRESSIONS, *TEXT_ENCODINGS):
            raise UnreadableError("its encoding is not supported; save it raw or with gzip")
        kinds = [kind.lower() for kind in fields.get("kinds", ["domain"] * len(sizes))]
        self._spatial = _spatial_axes(fields, kinds)
        self._colour = [axis for axis, kind in enumerate(kinds) if kind in COLOUR_KINDS][:1]
        self._others = [a for a in range(len(sizes)) if a not in self._spatial + self._colour]
        x, y, z = [*(sizes[axis] for axis in self._spatial), 1, 1, 1][:3]
        self.header = VolumeHeader(
            (x, y, z),
            int(np.prod([sizes[axis] for axis in self._others], dtype=object)),
            self._dtype.itemsize * (sizes[self._colour[0]] if self._colour else 1),
            *_geometry(fields, self._spatial),
        )

    def voxels(self) -> Array:
        parts = []
        for name, start in self._parts:
            with open(name, "rb") as file:
                file.seek(start)
                parts.append(self._values(file, self.header.length // len(self._parts)))
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        # NRRD lists the fastest axis first.
        order = self._others[::-1] + self._spatial[::-1] + self._colour
        values = values.reshape(self._sizes, order="F").transpose(order)
        return (luminance(values) if self._colour else values).reshape(self.header.shape)

    def _values(self, file: BinaryIO, length: int) -> Array:
        fields = self._fields
        for _ in range(fields.get("line skip", fields.get("lineskip", 0))):
            if not file.readline():
                raise UnreadableError(CUT_SHORT)
        skip, start = fields.get("byte skip", fields.get("byteskip", 0)), file.tell()
        if self._encoding in TEXT_ENCODINGS:
            text = file.read()[max(skip, 0) :].decode().replace(",", " ")
            if self._encoding == "hex":
                return np.frombuffer(bytes.fromhex("".join(text.split())), self._dtype)
            return np.array(text.split()[: length // self._dtype.itemsize], float)
        compression = COMPRESSIONS[self._encoding]
        if skip < 0:  # The voxels are the last bytes.
            held = expanded_length(file, compression) if compression else file.seek(0, 2) - start
            skip = max(held - length, 0)
            file.seek(start)
        return np.frombuffer(read_bytes(file, compression, length, skip), self._dtype)


def _header_text(path: str) -> bytes:
    """The file up to and with its first empty line."""
    with open(path, "rb") as file:
        start = file.read(HEADER_BYTES)
    if not start.startswith(b"NRRD"):
        raise UnreadableError("it is damaged, or not the NRRD file that its name says")
    end = BLANK_LINE.search(start)
    return start[: end.end()] if end else start


def _parsed(text: bytes) -> dict[str, Any]:
    """The standard fields. Pairs of `key:=value` are free text, and could pass for them."""
    magic, *lines = DATA_FILE.sub(b"", text).decode(errors="replace").splitlines()
    standard = [line for line in lines if re.match(r"[a-z ]+: ", line, re.IGNORECASE)]
    named = {name.lower(): value for name, value in (line.split(": ", 1) for line in standard)}
    # pynrrd allows no space within a vector, which the format does.
    tidy = [re.sub(r"\s*,\s*", ",", f"{name}: {value}") for name, value in named.items()]
    fields: dict[str, Any] = nrrd.read_header([magic, *tidy])
    if missing := sorted({"sizes", "type", "encoding"} - fields.keys()):
        raise UnreadableError(f"its header is damaged: it has no {missing[0]}")
    return fields


def _data_type(fields: dict[str, Any]) -> np.dtype[Any]:
    """pynrrd knows the forty names of types, and tells them only by reading a voxel."""
    if fields["type"] == "block":
        raise UnreadableError("it holds opaque blocks, and no image")
    one_voxel = {"dimension": 1, "sizes": np.array([1]), "encoding": "raw"}
    one_voxel |= {"type": fields["type"].lower(), "endian": fields.get("endian", "little")}
    dtype: np.dtype[Any] = nrrd.read_data(one_voxel, io.BytesIO(bytes(8))).dtype
    return dtype


def _spatial_axes(fields: dict[str, Any], kinds: list[str]) -> list[int]:
    if "space directions" in fields:
        is_spatial = [np.isfinite(row).all() for row in fields["space directions"]]
    else:
        is_spatial = [kind in SPATIAL_KINDS for kind in kinds]
    timeless = (axis for axis, kind in enumerate(kinds) if is_spatial[axis] and kind != "time")
    return list(timeless)[:3]


def _geometry(fields: dict[str, Any], spatial: list[int]) -> tuple[Array, Array]:
    """Steps and origin in LPS millimetres."""
    origin = np.zeros(3)
    if "space directions" in fields:
        units = fields.get("space units", [])
        stated = np.nan_to_num(fields.get("space origin", origin))[:3]
        steps = np.array(fields["space directions"], float)[spatial, :3]
    else:
        units = [unit for axis, unit in enumerate(fields.get("units", [])) if axis in spatial]
        unknown = np.full(len(fields["sizes"]), np.nan)
        spacing = np.nan_to_num(fields.get("spacings", unknown)[spatial], nan=1)
        stated = np.nan_to_num(fields.get("axis mins", unknown)[spatial] + spacing / 2)
        steps = np.diag(spacing)
    space = re.sub("t$|-time$", "", fields.get("space", "").lower())
    scale = np.array([*map(millimetres_in, units), 1, 1, 1][:3]) * SIGNS_TO_LPS.get(space, 1)
    origin[: len(stated)] = stated
    return steps_in_3d(steps * scale[: steps.shape[1]]), origin * scale
