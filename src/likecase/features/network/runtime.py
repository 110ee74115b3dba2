"""Compile a graph with OpenVINO, keep the result on disk, and run it from any thread.

Each core runs one input at a time, so a result cannot depend on other inputs.
"""

import hashlib
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from likecase.arrays import Array
from likecase.features.network.disk_cache import cache_folder, written
from likecase.parallel import WORKERS

# OpenVINO imports its model converter, which starts its telemetry, but can do without it.
_CONVERTER = "openvino.tools.ovc"
sys.modules.setdefault(_CONVERTER, None)  # type: ignore[arg-type]
import openvino  # noqa: E402
import openvino.opset13 as op  # noqa: E402

if sys.modules[_CONVERTER] is None:
    del sys.modules[_CONVERTER]

__all__ = ["Compiled", "Node", "has_exact_int8", "op", "openvino"]

Node = Any
"""A step of an OpenVINO graph."""


class Compiled:
    """A graph that is ready to run."""

    def __init__(self, key: str, build: Callable[[], Any]) -> None:
        """`build` gives an `openvino.Model`. It is called only if none is cached under `key`.

        The key must change with the weights, and with any building code outside this package.
        """
        core = _core()
        processor = core.get_property("CPU", "FULL_DEVICE_NAME")
        identity = f"{key} {openvino.get_version()} {processor} {_options()} {_source_digest()}"
        file = cache_folder() / "compiled" / hashlib.sha256(identity.encode()).hexdigest()[:24]
        try:
            # The model reads its weights from this mapping for as long as it lives.
            self._blob = openvino.Tensor(np.memmap(file, mode="c"), shared_memory=True)
            self._model = core.import_model(self._blob, "CPU", _options())
        except (OSError, ValueError, RuntimeError):  # It is missing or damaged.
            self._model = core.compile_model(build(), "CPU", _options())
            with suppress(OSError), written(file) as stream:
                stream.write(self._model.export_model().getbuffer())
        self._local = threading.local()

    def __call__(self, *inputs: Array) -> tuple[Array, ...]:
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        return tuple(self._local.request.infer(list(inputs)).to_tuple())


@cache
def has_exact_int8() -> bool:
    """Whether int8 matrices multiply without overflow. On x86 that needs VNNI."""
    size = 64
    x = op.parameter([1, size, size], np.float32)
    low, high = op.constant(np.float32(0)), op.constant(np.float32(1))
    integers = op.convert(op.constant(np.full((size, size), 127, np.int8)), "f32")
    weights = op.multiply(integers, op.constant(np.full((size, 1), 1 / 127, np.float32)))
    product = op.matmul(op.fake_quantize(x, low, high, low, high, 256), weights, False, True)
    model = _core().compile_model(openvino.Model([product], [x]), "CPU", _options())
    return bool(np.allclose(model(np.ones((1, size, size), np.float32))[0], size, rtol=0.02))


@cache
def _source_digest() -> str:
    """Of this package's code, so that no graph of an earlier release is run."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@cache
def _core() -> Any:
    return openvino.Core()


def _options() -> dict[str, Any]:
    has_bf16 = "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return {
        "NUM_STREAMS": WORKERS,
        "INFERENCE_PRECISION_HINT": "bf16" if has_bf16 else "f32",  # Not Arm's usual float16.
        "ENABLE_CPU_PINNING": False,
    }
