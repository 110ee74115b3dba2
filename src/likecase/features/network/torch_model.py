"""Any transformers or timm vision model on PyTorch. A GPU gets batches, in half precision."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from likecase.arrays import FloatArray
from likecase.errors import LikecaseError
from likecase.features.network.batching import GPU_BATCH, Batcher
from likecase.features.network.checkpoint import Checkpoint
from likecase.features.network.output import DEPTHS, Depths, Output, tapped_layers
from likecase.features.network.tensors import TORCH_EXTRA


class TorchModel:
    def __init__(self, checkpoint: Checkpoint, depths: Depths = DEPTHS) -> None:
        self._depths = depths
        model = _loaded(checkpoint)
        self._model = getattr(model, "vision_model", model).eval()
        if self._model.main_input_name != "pixel_values":
            raise LikecaseError(f"{checkpoint.folder} is not a vision model.")
        self._is_siglip = checkpoint.architecture == "siglip"
        self._gpu = find_gpu()
        self._model.to(self._gpu or "cpu")
        # One image already keeps all of a processor's cores busy.
        self._batcher = Batcher(self._outputs, GPU_BATCH if self._gpu else 1)

    def __call__(self, pixels: FloatArray) -> Output:
        """`pixels` are channels × rows × columns."""
        return self._batcher(pixels)

    def _outputs(self, images: Sequence[FloatArray]) -> list[Output]:
        import torch

        device = torch.device(self._gpu or "cpu")
        options = {"interpolate_pos_encoding": True} if self._is_siglip else {}
        with (
            torch.inference_mode(),
            torch.autocast(device.type, _half_precision(device), enabled=bool(self._gpu)),
        ):
            batch = torch.from_numpy(np.stack(images)).to(device)
            result = self._model(pixel_values=batch, output_hidden_states=True, **options)
            states, shape = result.hidden_states, batch.shape[2:]
            tapped = tapped_layers(len(states) - 1, self._depths)
            maps = [self._split(states[layer], shape)[0] for layer in tapped]
            # Other models' poolers are not used: a classifier's checkpoint leaves them at random.
            embeddings = result.pooler_output if self._is_siglip else self._whole(states[-1], shape)
            return list(map(Output, *(part.float().cpu().numpy() for part in (*maps, embeddings))))

    def _whole(self, state: Any, shape: Sequence[int]) -> Any:
        """The class tokens, or for a model without them the mean of each map."""
        maps, class_tokens = self._split(state, shape)
        return maps.mean((1, 2)) if class_tokens is None else class_tokens

    def _split(self, state: Any, shape: Sequence[int]) -> tuple[Any, Any]:
        """Images × rows × columns × channels, and the images' class tokens or None."""
        if state.ndim == 4:
            has_channels_last = state.shape[1] == state.shape[2] != state.shape[3]
            return (state if has_channels_last else state.permute(0, 2, 3, 1)), None
        for name in ("layernorm", "post_layernorm"):  # What transformers calls the final norm.
            norm = getattr(self._model, name, None)
            if getattr(norm, "normalized_shape", None) == state.shape[2:] and norm:
                state = norm(state)
                break
        if shape[0] == shape[1]:
            rows = columns = math.isqrt(state.shape[1])
        else:
            rows, columns = (side // self._model.config.patch_size for side in shape)
        maps = state[:, -rows * columns :].reshape(len(state), rows, columns, -1)
        return maps, state[:, 0] if state.shape[1] > rows * columns else None


def find_gpu() -> Any:
    import torch

    return torch.accelerator.current_accelerator(check_available=True)


def _half_precision(device: Any) -> Any:
    """bfloat16 cannot overflow, but Apple's GPUs and NVIDIA's before Ampere have only float16."""
    import torch

    is_old = device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.float16 if is_old or device.type == "mps" else torch.bfloat16


def _loaded(checkpoint: Checkpoint) -> Any:
    if checkpoint.architecture == "open_clip":
        raise LikecaseError(
            f"{checkpoint.folder} is in OpenCLIP's format, which runs only with runtime=auto."
        )
    try:
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        is_siglip = checkpoint.architecture == "siglip"  # Its text tower stays on disk.
        loader = transformers.SiglipVisionModel if is_siglip else transformers.AutoModel
        return loader.from_pretrained(
            checkpoint.folder, dtype=torch.float32, trust_remote_code=False, use_safetensors=True
        )
    except ImportError as error:
        cause = str(error).strip().splitlines()[0]
        raise LikecaseError(f"This network needs PyTorch ({cause}). {TORCH_EXTRA}") from None
    except (OSError, ValueError) as error:
        raise LikecaseError(f"{checkpoint.folder} cannot be loaded: {error}") from None
