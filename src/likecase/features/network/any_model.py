"""Any transformers or timm vision model, on PyTorch, and on a GPU if there is one."""

import math
import threading
from collections.abc import Sequence
from typing import Any

from likecase.arrays import FloatArray
from likecase.errors import LikecaseError
from likecase.features.network.checkpoint import Checkpoint


class AnyModel:
    def __init__(self, checkpoint: Checkpoint, side: int, depths: Sequence[float]) -> None:
        try:
            import torch
            import transformers

            transformers.logging.set_verbosity_error()
            transformers.logging.disable_progress_bar()
            model = transformers.AutoModel.from_pretrained(
                checkpoint.folder,
                dtype=torch.float32,
                trust_remote_code=False,
                use_safetensors=True,
            )
        except ImportError as error:
            raise LikecaseError(
                f"This network needs PyTorch ({str(error).strip().splitlines()[0]}). "
                'In a clone of likecase, run: pip install ".[torch]"'
            ) from None
        except (OSError, ValueError) as error:
            raise LikecaseError(f"{checkpoint.folder} cannot be loaded: {error}") from None
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._model = getattr(model, "vision_model", model).eval().to(self._device)
        if self._model.main_input_name != "pixel_values":
            raise LikecaseError(f"{checkpoint.folder} is not a vision model.")
        self._depths = depths
        self._lock = (
            threading.Lock()
        )  # One image already keeps all cores, or the GPU's queue, busy.

    def __call__(self, pixels: FloatArray) -> tuple[list[FloatArray], FloatArray]:
        import torch

        with self._lock, torch.inference_mode():
            batch = torch.from_numpy(pixels[None]).to(self._device)
            output = self._model(pixel_values=batch, output_hidden_states=True)
            states = output.hidden_states
            chosen = [states[max(1, round(depth * (len(states) - 1)))][0] for depth in self._depths]
            maps, leading = zip(*map(self._as_map, chosen), strict=True)
            # Not the model's own pooler: a classifier's checkpoint leaves that at random.
            summary = leading[-1][0] if len(leading[-1]) else maps[-1].mean((0, 1))
            return [part.cpu().numpy() for part in maps], summary.cpu().numpy()

    def _as_map(self, state: Any) -> tuple[Any, Any]:
        """Rows × columns × channels, and the tokens that stand before the patches."""
        if state.ndim == 3:
            return (
                state
                if state.shape[0] == state.shape[1] != state.shape[2]
                else state.permute(1, 2, 0)
            ), ()
        norm = getattr(self._model, "layernorm", None) or getattr(
            self._model, "post_layernorm", None
        )
        if norm is not None and getattr(norm, "normalized_shape", None) == state.shape[1:]:
            state = norm(state)
        grid = math.isqrt(len(state))
        return state[-grid * grid :].reshape(grid, grid, -1), state[: -grid * grid]
