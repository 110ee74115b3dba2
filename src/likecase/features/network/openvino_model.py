"""A vision transformer on OpenVINO, built straight from a checkpoint's tensors."""

from typing import Any

import numpy as np

from likecase.arrays import FloatArray
from likecase.features.network.architectures import BUILDERS, Plan
from likecase.features.network.checkpoint import Checkpoint
from likecase.features.network.output import DEPTHS, Depths, Grid, Output
from likecase.features.network.runtime import Compiled, has_exact_int8, op, openvino


class OpenVinoModel:
    def __init__(
        self, checkpoint: Checkpoint, grid: Grid, depths: Depths = DEPTHS, *, int8: bool = False
    ) -> None:
        """Without int8, arithmetic is bfloat16 where the processor has it, and else float32."""
        self._checkpoint, self._plan = checkpoint, Plan(grid, depths, int8)
        key = f"{checkpoint.digest} {checkpoint.config} {self._plan}"
        self._compiled = Compiled(key, self._graph)

    def __call__(self, pixels: FloatArray) -> Output:
        """`pixels` are channels × rows × columns."""
        (rows, columns), patch = self._plan.grid, self._checkpoint.patch_size
        patches = pixels.reshape(3, rows, patch, columns, patch).transpose(1, 3, 0, 2, 4)
        *taps, embedding = self._compiled(patches.reshape(1, rows * columns, -1))
        early, middle = (tap[0, -rows * columns :].reshape(rows, columns, -1) for tap in taps)
        return Output(early, middle, embedding[0, 0])

    def _graph(self) -> Any:
        checkpoint, (rows, columns) = self._checkpoint, self._plan.grid
        patches = op.parameter([1, rows * columns, 3 * checkpoint.patch_size**2], np.float32)
        plan = self._plan._replace(int8=self._plan.int8 and has_exact_int8())
        with checkpoint.tensors() as tensors:
            outputs = BUILDERS[checkpoint.architecture](checkpoint, tensors, patches, plan)
            return openvino.Model(outputs, [patches])
