"""Any vision transformer of the `transformers` library that takes pictures of any size, such as DINOv2."""

from typing import Any

import numpy as np

from gridsearch_core.plugin import Array, PluginError, needing_extra

from .shared_model import SharedModel

_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


class Transformer(SharedModel):
    """Gives (rows, columns, d) for a picture whose sides are multiples of `patch`."""

    must_be = "a vision transformer for pictures of any size"

    def _load(self) -> list[Any]:
        import torch

        with needing_extra("learned", "A learned extractor", PluginError):
            import transformers
        for file in _FILES:
            self._file(file)
        bars = transformers.logging.set_tqdm_hook(
            lambda bar, given, options: bar(*given, **options | {"disable": True})
        )
        try:
            model = transformers.AutoModel.from_pretrained(
                self.name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, local_files_only=True
            )
        finally:
            transformers.logging.set_tqdm_hook(bars)
        colours = transformers.ImageProcessingMixin.get_image_processor_dict(self.name, local_files_only=True)[0]
        self._mean, self._spread = (255 * np.float32(colours[key]) for key in ("image_mean", "image_std"))
        self.patch, weights = int(model.config.patch_size), list(model.state_dict().values())
        if self.device == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
            model = model.to(torch.bfloat16)  # twice as fast there, and many times slower elsewhere
        self._model: Any = model.to(self.device).eval()
        self._forward(np.zeros((1, self.patch, 2 * self.patch, 3), np.uint8))  # fails for a model of one fixed size
        return weights

    def _forward(self, pictures: Array) -> Array:
        import torch

        rows, columns = (side // self.patch for side in pictures.shape[1:3])
        values = torch.from_numpy((pictures - self._mean) / self._spread).permute(0, 3, 1, 2)
        tokens = self._model(pixel_values=values.to(self.device, self._model.dtype)).last_hidden_state
        # The class token, and any registers, come before the patches.
        return np.asarray(tokens[:, -rows * columns :].float().cpu()).reshape(len(pictures), rows, columns, -1)


transformer = Transformer.named
