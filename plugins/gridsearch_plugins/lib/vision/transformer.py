"""A vision transformer that many threads share. Nothing else in gridsearch imports PyTorch."""

import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import xxhash

from gridsearch_core.plugin import Array, PluginError, at_fork, needing_extra

_MOST_IN_A_BATCH = 32
_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


class Transformer:
    """Runs on a thread of its own. Pictures of one shape that are waiting for it go through as one batch."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._start()
        # A child has none of its parent's threads, and OpenMP would wait for them for ever.
        at_fork(in_child=self._start)
        self._thread.submit(self._load).result()

    def patches(self, pixels: Array) -> "Future[Array]":
        """(rows, columns, d), for RGB pixels whose sides are multiples of `patch`."""
        future: Future[Array] = Future()
        with self._lock:
            self._waiting.append((pixels, future))
        self._thread.submit(self._run_a_batch)
        return future

    def _start(self) -> None:
        self._thread, self._lock = ThreadPoolExecutor(1, "gridsearch-model"), threading.Lock()
        self._waiting: list[tuple[Array, Future[Array]]] = []

    def _load(self) -> None:
        with needing_extra("learned", "A learned extractor", PluginError):
            import huggingface_hub
            import torch
            import transformers
        bars = transformers.logging.set_tqdm_hook(
            lambda bar, given, options: bar(*given, **options | {"disable": True})
        )
        try:
            # A copy in the cache is never updated: the indexes that were built with it would refuse the new one.
            cached = os.path.isabs(self._name) or all(  # noqa: PTH117
                isinstance(huggingface_hub.try_to_load_from_cache(self._name, file), str) for file in _FILES
            )
            model = transformers.AutoModel.from_pretrained(
                self._name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, local_files_only=cached
            )
            colours = transformers.ImageProcessingMixin.get_image_processor_dict(self._name, local_files_only=cached)[0]
            self._mean, self._spread = (255 * np.float32(colours[key]) for key in ("image_mean", "image_std"))
            self.patch = int(model.config.patch_size)
            digest = xxhash.xxh3_64()
            for weights in model.state_dict().values():
                digest.update(weights.numpy().tobytes())
            self.identity = f"the model {self._name} (weights {digest.hexdigest()})"
            if torch.cuda.is_available():
                model = model.to("cuda")
            elif torch.cpu.get_capabilities().get("avx512_bf16"):
                model = model.to(torch.bfloat16)  # twice as fast there, and many times slower elsewhere
            self._model: Any = model.eval()
            self.length = self._forward(np.zeros((1, self.patch, 2 * self.patch, 3), np.uint8)).shape[-1]
        except Exception as error:
            cause = str(error).strip().partition("\n")[0].removesuffix(".")
            raise PluginError(
                f"Cannot use the model '{self._name}', which must be a vision transformer for pictures of any size, "
                f"with safetensors weights, on Hugging Face or in a folder: {cause}."
            ) from error
        finally:
            transformers.logging.set_tqdm_hook(bars)

    def _run_a_batch(self) -> None:
        with self._lock:
            batch = [job for job in self._waiting if job[0].shape == self._waiting[0][0].shape][:_MOST_IN_A_BATCH]
            taken = {future for _, future in batch}
            self._waiting = [job for job in self._waiting if job[1] not in taken]
        try:
            results = self._forward(np.stack([pixels for pixels, _ in batch])) if batch else ()
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
        except Exception as error:
            for future in taken:
                future.set_exception(error)

    def _forward(self, pictures: Array) -> Array:
        import torch

        rows, columns = (side // self.patch for side in pictures.shape[1:3])
        values = torch.from_numpy((pictures - self._mean) / self._spread).permute(0, 3, 1, 2)
        with torch.inference_mode():
            tokens = self._model(pixel_values=values.to(self._model.device, self._model.dtype)).last_hidden_state
        # The class token, and any registers, come before the patches.
        return np.asarray(tokens[:, -rows * columns :].float().cpu()).reshape(len(pictures), rows, columns, -1)


@cache
def transformer(name: str) -> Transformer:
    """Loaded once in a process."""
    return Transformer(name)
