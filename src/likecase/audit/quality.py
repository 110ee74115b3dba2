"""Pictures that are blank, dark or blurred, or of an odd size, beside the rest of their set."""

import numpy as np

from likecase.arrays import BoolArray, FloatArray
from likecase.audit.previews import Preview

BLANK = 6
"""The range of greys under which a picture is blank."""

DARK = 64
"""A picture is dark only if its highlights are under this grey."""

FAR = 4
"""In robust standard deviations."""


def measures(preview: Preview) -> tuple[float, float, float]:
    """Its range of greys, the grey of its highlights, and its sharpness."""
    greys = np.cumsum(preview.whole.histogram())
    darkest, highlights, brightest = np.searchsorted(
        greys, greys[-1] * np.array([1e-3, 0.99, 0.999])
    )
    # Halving a thumbnail averages out the noise of its compression, which would pass for detail.
    pixels = np.asarray(preview.whole.convert("F").reduce(1 + (max(preview.whole.size) > 64)))
    return brightest - darkest, highlights, _roughness(pixels, 1) / _roughness(pixels, 4)


def _roughness(pixels: FloatArray, step: int) -> float:
    """The size of the second differences between pixels that are `step` apart."""
    total = 1.0
    for lines in pixels, pixels.T:
        bends = lines[2 * step :] + lines[: -2 * step] - 2 * lines[step:-step]
        total += float(np.square(bends).sum())
    return float(np.sqrt(total))


def flaws(measured: FloatArray, is_whole: BoolArray) -> dict[str, FloatArray]:
    """For each kind of flaw, how bad it is in each picture: 0 for not at all, and up to 1.

    Sharpness is compared only among those that `is_whole` picks.
    """
    spans, highlights, sharpness = measured.T
    is_blank = spans < BLANK
    is_dark = ~is_blank & (highlights < DARK) & _far_below(highlights + 1, 2)
    blur, judged = np.zeros(len(measured)), is_whole & ~is_blank
    if len(own := sharpness[judged]):
        blur[judged] = _far_below(own, 1.6) * (1 - own / np.median(own))
    return {
        "blank": is_blank * (1 - spans / BLANK),
        "dark": is_dark * (1 - highlights / DARK),
        "blurred": blur,
    }


def odd_sizes(sizes: FloatArray) -> FloatArray:
    """For widths and heights, how odd each is in size or in shape: 0 for not at all, up to 1."""
    oddness = np.zeros(len(sizes))
    for values, factor in (np.sqrt(sizes.prod(1)), 2.5), (sizes[:, 0] / sizes[:, 1], 1.8):
        for signed in values, 1 / values:
            is_odd = _far_below(signed, factor) & (signed < np.quantile(signed, 0.1))
            oddness = np.maximum(oddness, is_odd * (1 - signed / np.median(signed)))
    return oddness


def deviations(values: FloatArray) -> FloatArray:
    """Standard deviations above the median, estimated so that outliers do not widen them."""
    middle = np.median(values)
    return np.asarray((values - middle) / max(1.4826 * np.median(abs(values - middle)), 1e-6))


def _far_below(values: FloatArray, factor: float) -> BoolArray:
    """Below the median both by that factor and by FAR deviations of the logarithms."""
    return np.asarray((values * factor < np.median(values)) & (deviations(np.log(values)) < -FAR))
