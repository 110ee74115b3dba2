"""Each pixel's colour and texture, at the scale where its polarity settles."""

from functools import lru_cache

import numpy as np
from PIL import Image

from likecase.arrays import FloatArray, IntArray
from likecase.features.cells import blur_matrix

SCALES = tuple(k / 2 for k in range(8))
SETTLED = 0.02
UNIFORM = 0.05

# sRGB → XYZ, each row divided by the white point so that greys have no chroma.
XYZ = np.array(
    [[0.412453, 0.35758, 0.180423], [0.212671, 0.71516, 0.072169], [0.019334, 0.119193, 0.950227]]
)
XYZ /= XYZ.sum(1, keepdims=True)

# |cos t| as a series in cos 2kt. Four harmonics give polarity to about 0.01.
ABS_COSINE = (2 / np.pi, *(-4 / np.pi * (-1) ** k / (4 * k * k - 1) for k in range(1, 5)))

BAND = 32
TINY = 1e-12


def lab(image: Image.Image) -> FloatArray:
    """Planes of L*, a* and b* in hundreds, so that black to white is 0 to 1."""
    levels = np.arange(256) / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    pixels = np.asarray(image)
    if pixels.ndim == 2:
        planes = np.zeros((3, *pixels.shape), np.float32)
        planes[0] = (1.16 * _compressed(linear) - 0.16)[pixels]
        return planes
    x, y, z = _compressed(np.tensordot(XYZ, linear[pixels], (1, 2)))
    return np.array([1.16 * y - 0.16, 5 * (x - y), 2 * (y - z)], np.float32)


def _compressed(light: FloatArray) -> FloatArray:
    return np.where(light > 0.008856, np.cbrt(light), 7.787 * light + 16 / 116)


def appearance(colour: FloatArray, *, modulated: bool) -> FloatArray:
    """Six planes: smoothed L*, a* and b*, then polarity, anisotropy and contrast."""
    terms = gradient_terms(colour[0])
    textures = np.array([texture(terms, sigma) for sigma in SCALES])
    scale = selected_scale(textures[:, 0], textures[:, 2])
    channels = 3 if colour[1:].any() else 1
    planes = np.concatenate([colour, textures[0]])
    for k in range(1, len(SCALES)):
        np.copyto(planes[:channels], blur(colour[:channels], SCALES[k]), where=scale == k)
        np.copyto(planes[3:], textures[k], where=scale == k)
    if modulated:
        planes[3:5] *= planes[5]
    return planes


def selected_scale(polarity: FloatArray, contrast: FloatArray) -> IntArray:
    """The first place in SCALES after which smoothed polarity holds still; 0 in uniform areas."""
    smooth = np.array([blur(plane, 2 * s) for plane, s in zip(polarity, SCALES, strict=True)])
    changing = np.abs(np.diff(smooth, axis=0)) > SETTLED
    scale: IntArray = np.logical_and.accumulate(changing).sum(0) * (contrast.mean(0) >= UNIFORM)
    return scale


def gradient_terms(lightness: FloatArray) -> FloatArray:
    """The planes whose local means make up the texture at any scale.

    Polarity divides by the local mean of |∇I·n|, where n differs from pixel to pixel. As a
    Fourier series in the angle between the two, that is a few blurs and not one a direction.
    """
    padded = np.pad(lightness, 1, mode="edge")
    dx = (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2
    dy = (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2
    xx, yy, xy = dx * dx, dy * dy, dx * dy
    series = np.sqrt(xx + yy) * _harmonics(np.arctan2(dy, dx))
    series *= np.repeat(ABS_COSINE, 2)[1:, None, None].astype(np.float32)
    return np.concatenate([[dx, dy, xx + yy, xx - yy, 2 * xy], series])


def texture(terms: FloatArray, sigma: float) -> FloatArray:
    """Planes of polarity, anisotropy and contrast at one scale."""
    means = blur(terms, sigma)
    dx, dy, trace, difference, shear = means[:5]
    gap = np.sqrt(difference * difference + shear * shear)  # λ₁ − λ₂, as the trace is λ₁ + λ₂
    angle = np.arctan2(shear, difference) / 2
    net = np.abs(dx * np.cos(angle) + dy * np.sin(angle))
    gross = np.einsum("kij,kij->ij", means[5:], _harmonics(angle))
    planes = np.array([net / (gross + TINY), 2 * gap / (trace + gap + TINY), 2 * np.sqrt(trace)])
    np.minimum(planes, 1, out=planes)
    return planes


def _harmonics(angle: FloatArray) -> FloatArray:
    """1, cos 2t, sin 2t, cos 4t, sin 4t and so on."""
    multiples = 2 * np.arange(1, len(ABS_COSINE), dtype=np.float32)[:, None, None] * angle
    planes = np.ones((2 * len(ABS_COSINE) - 1, *angle.shape), np.float32)
    np.cos(multiples, out=planes[1::2])
    np.sin(multiples, out=planes[2::2])
    return planes


def blur(planes: FloatArray, sigma: float) -> FloatArray:
    """A Gaussian blur of the last two axes, with the edges continued."""
    if not sigma:
        return planes
    height, width = planes.shape[-2:]
    half, blurred = np.empty(planes.shape, np.float32), np.empty(planes.shape, np.float32)
    for rows, reach, weights in _bands(height, sigma):
        np.matmul(weights, planes[..., reach, :], out=half[..., rows, :])
    source, target = half.reshape(-1, width), blurred.reshape(-1, width)
    for columns, reach, weights in _bands(width, sigma):
        np.matmul(source[:, reach], weights.T, out=target[:, columns])
    return blurred


@lru_cache(256)
def _bands(side: int, sigma: float) -> list[tuple[slice, slice, FloatArray]]:
    """The blur as a matrix, cut into blocks along its diagonal to skip the zeros elsewhere."""
    radius = int(np.ceil(3 * sigma))
    matrix = blur_matrix(side, sigma, radius).astype(np.float32)
    spans = [
        (slice(start, start + BAND), slice(max(start - radius, 0), start + BAND + radius))
        for start in range(0, side, BAND)
    ]
    return [(band, reach, matrix[band, reach].copy()) for band, reach in spans]
