"""Learn from boxes which patches of a picture belong to a lesion, and draw a box around them.

Maps of tokens are pictures × rows × columns × channels, at one byte a value. A box is left, top,
width and height, as shares of its map.
"""

from typing import NamedTuple

import numpy as np

from likecase.arrays import Array, FloatArray

HIDDEN = 64
BATCH, LESION_SHARE = 256, 0.25
"""So many patches make one step of training, and this share of them is drawn from lesions."""
MOST_STEPS, LEAST_STEPS, STEPS_A_PICTURE = 1000, 100, 4
RATE, DECAY = 3e-3, 0.1
FINE = 4
"""How many points along a patch's side a box is drawn on."""
EDGE = 0.5
"""A lesion ends where the score falls to this share of the highest."""


class Detector(NamedTuple):
    """A perceptron with one hidden layer, which scores each patch of `with_surround`."""

    hidden_weights: FloatArray
    hidden_biases: FloatArray
    weights: FloatArray
    bias: FloatArray

    def __call__(self, patches: Array) -> FloatArray:
        """For each patch, a score from 0 to 1."""
        return self.forward(patches.astype(np.float32))[1]

    def forward(self, patches: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The hidden layer and the scores."""
        hidden = np.maximum(patches @ self.hidden_weights + self.hidden_biases, 0)
        return hidden, 0.5 + 0.5 * np.tanh((hidden @ self.weights + self.bias) / 2)


def with_surround(tokens: Array) -> Array:
    """One picture's tokens, each followed by the mean of the 3 × 3 around it."""
    padded = np.pad(tokens.astype(np.int16), ((1, 1), (1, 1), (0, 0)), mode="edge")
    down = padded[:-2] + padded[1:-1] + padded[2:]
    sums = down[:, :-2] + down[:, 1:-1] + down[:, 2:]
    return np.concatenate([tokens, ((sums + 4) // 9).astype(np.int8)], axis=2)


def coverage(box: FloatArray, rows: int, columns: int) -> FloatArray:
    """The share of each patch within the box's ellipse. The patch at its centre always counts."""
    centre, half = box[:2] + box[2:] / 2, box[2:] / 2
    across, down = (
        ((np.arange(FINE * count) + 0.5) / (FINE * count) - centre[axis]) / half[axis]
        for axis, count in enumerate((columns, rows))
    )
    is_inside = down[:, None] ** 2 + across**2 <= 1
    shares = is_inside.reshape(rows, FINE, columns, FINE).mean((1, 3), np.float32)
    column, row = (centre.clip(0, 1 - 1e-6) * (columns, rows)).astype(int)
    shares[row, column] = max(shares[row, column], 0.5)
    return np.asarray(shares)


def train(maps: Array, targets: FloatArray, pictures: Array) -> Detector:
    """Fit on the chosen `pictures`, by AdamW on the cross-entropy with each patch's target."""
    random, channels = np.random.default_rng(0), maps.shape[-1]
    patches, wanted = maps.reshape(-1, channels), targets.ravel()
    anywhere = np.arange(targets.size).reshape(len(targets), -1)[pictures].ravel()
    in_lesions = anywhere[wanted[anywhere] > 0]
    sample = patches[random.choice(anywhere, 4096)].astype(np.float32)
    mean, deviation = sample.mean(0), sample.std(0) + 0.5

    detector = _untrained(channels, random)
    means, squares = ([np.zeros_like(array) for array in detector] for _ in range(2))
    steps = int(np.clip(STEPS_A_PICTURE * len(pictures), LEAST_STEPS, MOST_STEPS))
    from_lesions = round(LESION_SHARE * BATCH)
    for step in range(1, steps + 1):
        batch = np.concatenate(
            [random.choice(in_lesions, from_lesions), random.choice(anywhere, BATCH - from_lesions)]
        )
        gradients = _gradients(detector, (patches[batch] - mean) / deviation, wanted[batch])
        rate = RATE * (1 - step / steps)
        for array, gradient, first, second in zip(detector, gradients, means, squares, strict=True):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            array -= rate * (first / (np.sqrt(second / (1 - 0.99**step)) + 1e-8) + DECAY * array)

    # The standardisation becomes part of the first layer.
    weights = detector.hidden_weights / deviation[:, None]
    biases = detector.hidden_biases - mean @ weights
    return detector._replace(hidden_weights=weights, hidden_biases=biases)


def best_box(scores: FloatArray) -> tuple[FloatArray, float]:
    """The box around the strongest patch of high scores in one map, and its highest score."""
    from scipy import ndimage

    fine = ndimage.zoom(scores, FINE, order=1, mode="nearest", grid_mode=True)
    blobs, _ = ndimage.label(fine >= EDGE * fine.max())
    # The power lets a small sure blob win over a wide faint one.
    strongest = np.bincount(blobs.ravel(), fine.ravel() ** 4)[1:].argmax() + 1
    points = np.argwhere(blobs == strongest)[:, ::-1]
    start, stop = np.array([points.min(0), points.max(0) + 1]) / fine.shape[::-1]
    return np.concatenate([start, stop - start]), float(fine[blobs == strongest].max())


def is_centred_in(box: FloatArray, lesion: FloatArray) -> bool:
    centre = box[:2] + box[2:] / 2
    return bool(((centre >= lesion[:2]) & (centre <= lesion[:2] + lesion[2:])).all())


def _untrained(channels: int, random: np.random.Generator) -> Detector:
    return Detector(
        random.standard_normal((channels, HIDDEN), np.float32) / np.float32(channels**0.5),
        np.zeros(HIDDEN, np.float32),
        random.standard_normal(HIDDEN, np.float32) / np.float32(HIDDEN**0.5),
        np.zeros(1, np.float32),
    )


def _gradients(detector: Detector, patches: FloatArray, targets: FloatArray) -> Detector:
    """Of the mean cross-entropy, for each of the detector's arrays."""
    hidden, scores = detector.forward(patches)
    errors = (scores - targets) / len(targets)
    back = np.outer(errors, detector.weights) * (hidden > 0)
    return Detector(patches.T @ back, back.sum(0), hidden.T @ errors, errors.sum(keepdims=True))
