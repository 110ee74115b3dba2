"""Pixel arrays of any depth → the eight bits of a screen."""

import numpy as np
from PIL import Image

from likecase import limits
from likecase.arrays import Array, ByteArray
from likecase.errors import UnreadableError

WIDENED_STEPS = {1 / 255: 1e-3, 1: 1e-3, 16: 1e-3, 4095 / 255: 0.04, 256: 1e-3, 257: 1e-3}
"""The steps between the greys of an 8-bit picture that is stored wider, and their rounding."""


def check_size(width: int, height: int, slices: int = 1, *, held_whole: bool = True) -> None:
    """Raise UnreadableError for a size past the limits. Only what is `held_whole` is in memory."""
    short, middle, long = sorted((width, height, slices))
    if short < 1 or middle * long > limits.PIXELS:
        allowed = f"a picture or slice may have from 1 to {limits.PIXELS:,}"
    elif long > limits.SLICES:
        allowed = f"no side may be longer than {limits.SLICES:,}"
    elif held_whole and short * middle * long > limits.VOXELS:
        allowed = f"a scan may have no more than {limits.VOXELS:,} voxels"
    else:
        return
    size = f"{width}×{height} pixels" if slices == 1 else f"{width}×{height}×{slices} voxels"
    raise UnreadableError(f"it is {size}, and {allowed}; export it again, or a part of it")


def windowed(values: Array, low: float, high: float) -> ByteArray:
    """Values as greys: `low` and below become 0, `high` and above 255."""
    grey = np.subtract(values, low, dtype=np.float32)
    grey *= 255 / max(high - low, 1e-30)
    grey += 0.5
    return np.nan_to_num(np.clip(grey, 0, 255, out=grey), copy=False).astype(np.uint8)


def to_bytes(values: Array) -> ByteArray:
    """Stretch values over the screen's range, unless they are an 8-bit picture stored wider."""
    if values.dtype == np.uint8:
        return values
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    if not finite.size:
        raise UnreadableError("it holds no finite pixel value")
    low, high = float(finite.min()), float(finite.max())
    if low >= 0:
        sample = finite.ravel()[:: finite.size // 50_000 + 1]
        for step, tolerance in WIDENED_STEPS.items():
            levels = sample / step
            if high <= 255.001 * step and np.nanmax(np.abs(levels - np.rint(levels))) < tolerance:
                return windowed(values, 0, 255 * step)
    return windowed(values, low, high)


def to_image(values: Array) -> Image.Image:
    """Rows × columns, with or without a last axis of channels → a picture in mode L or RGB."""
    shape = values.shape
    if values.ndim == 3 and shape[0] in (1, 3) and shape[2] > 4:
        values = np.moveaxis(values, 0, -1)
    if values.ndim == 3 and values.shape[2] in (1, 2):
        values = values[..., 0]
    if values.dtype.kind not in "buif" or not (
        values.ndim == 2 or values.shape[2:] in ((3,), (4,))
    ):
        raise UnreadableError(
            f"it is a {values.dtype} array of shape {shape}, "
            "where rows × columns of numbers are expected, with or without colour channels"
        )
    check_size(values.shape[1], values.shape[0])
    if values.dtype.kind == "b":
        values = values * np.uint8(255)
    return plain(Image.fromarray(to_bytes(values[..., :3] if values.ndim == 3 else values)))


def plain(image: Image.Image) -> Image.Image:
    """An 8-bit picture in mode L if it is grey, else in RGB, so that its storage leaves no mark."""
    if image.mode == "L":
        return image
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    red, green, blue = image.split()
    return red if red.tobytes() == green.tobytes() == blue.tobytes() else image
