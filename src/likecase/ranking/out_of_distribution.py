"""Whether a query is like anything in a collection, judged without labels."""

from collections.abc import Sequence

import numpy as np

from likecase.arrays import Array, FloatArray, IntArray, unit_blocks

FALSE_ALARMS = 0.01


def unit_descriptors(descriptors: Sequence[Array]) -> FloatArray:
    """Unit vectors with nothing fitted, so that held cases and queries are measured alike."""
    return unit_blocks(np.array(descriptors, np.float32))


def least_usual_likeness(cases: FloatArray, patients: IntArray) -> float:
    """The likeness to their nearest other patient that nearly all of these cases reach."""
    likeness = cases @ cases.T
    likeness[patients[:, None] == patients] = -1
    return float(np.quantile(likeness.max(1), FALSE_ALARMS, method="lower"))
