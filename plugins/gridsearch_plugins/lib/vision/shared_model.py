"""What the pretrained models have in common: where their files are, and a thread on which they run in batches."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, cast

import numpy as np
import pydantic
import xxhash

from gridsearch_core.plugin import Array, PluginError, at_fork, needing_extra

# A processor gains nothing from a batch of more pixels, and a query would have to wait for it. A GPU does gain.
_PIXELS_IN_A_BATCH = {"cpu": 2**18, "cuda": 2**23}


def _absolute(model: str) -> str:
    """An index is opened from other folders too. A name on Hugging Face has one slash at most."""
    folder = Path(model).expanduser()
    is_path = folder.is_dir() or model.startswith((".", "~")) or model.count("/") > 1
    return str(folder.resolve()) if is_path else model


ModelName = Annotated[str, pydantic.Field(min_length=1), pydantic.AfterValidator(_absolute)]
"""A name on Hugging Face, or a folder."""


class _Process:
    """What all models of a process share."""

    def __init__(self) -> None:
        self.models: dict[tuple[type, str], SharedModel] = {}
        self.gpu_user: int | None = None
        self._unlock()
        at_fork(in_child=self._unlock)

    def _unlock(self) -> None:
        self.loading = threading.Lock()

    def check_gpu(self) -> None:
        if self.gpu_user not in (None, os.getpid()):
            raise PluginError(
                "This process was forked after its parent had used the GPU, and CUDA cannot run in such a child. "
                "Fork before the first search or change, start the process with 'spawn', "
                "or turn the GPU off with CUDA_VISIBLE_DEVICES= in the environment."
            )


_process = _Process()


class SharedModel(ABC):
    """Many threads can use one. Pictures of one shape that are waiting for it go through as one batch."""

    must_be: ClassVar[str]

    def __init__(self, name: str) -> None:
        self.name = name
        self._start()
        self._thread.submit(self._prepare).result()
        # A child has none of its parent's threads, and OpenMP would wait for them for ever.
        at_fork(in_child=self._start)

    @classmethod
    def named(cls, name: str) -> Self:
        """Loaded once in a process, however many threads ask for it at once."""
        with _process.loading:
            if (cls, name) not in _process.models:
                _process.models[cls, name] = cls(name)
            return cast(Self, _process.models[cls, name])

    def submit(self, pictures: Iterable[Array]) -> "list[Future[Any]]":
        """What `_forward` makes of each of these RGB pictures."""
        _process.check_gpu()
        jobs: list[tuple[Array, Future[Any]]] = [(pixels, Future()) for pixels in pictures]
        with self._lock:
            self._waiting += jobs
        for _ in jobs:
            self._thread.submit(self._run_a_batch)
        return [future for _, future in jobs]

    @abstractmethod
    def _load(self) -> Iterable[Any]:
        """Returns the weights as float32 tensors, always in the same order."""

    @abstractmethod
    def _forward(self, pictures: Array) -> Iterable[Any]:
        """A result for each of (n, h, w, 3)."""

    def _file(self, name: str) -> Path:
        """A copy in the cache is never updated: the indexes that were built with it would refuse the new one."""
        import huggingface_hub

        if Path(self.name).is_absolute():
            if not Path(self.name).is_dir():
                raise FileNotFoundError("there is no such folder")
            return Path(self.name, name)
        cached = huggingface_hub.try_to_load_from_cache(self.name, name)
        return Path(cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(self.name, name))

    def _start(self) -> None:
        self._thread, self._lock = ThreadPoolExecutor(1, "gridsearch-model"), threading.Lock()
        self._waiting: list[tuple[Array, Future[Any]]] = []

    def _prepare(self) -> None:
        with needing_extra("learned", "A learned extractor", PluginError):
            import huggingface_hub  # noqa: F401
            import torch
        _process.check_gpu()
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        if self.device == "cuda":
            _process.gpu_user = os.getpid()
        try:
            digest = xxhash.xxh3_64()
            with torch.inference_mode():
                for weights in self._load():
                    digest.update(weights.numpy().tobytes())
            self.identity = f"the model {self.name} (weights {digest.hexdigest()})"
        except PluginError:
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0].removesuffix(".")
            raise PluginError(
                f"Cannot use the model '{self.name}', which must be {self.must_be}, "
                f"on Hugging Face or in a folder, with all weights in one file model.safetensors: {cause}."
            ) from error

    def _run_a_batch(self) -> None:
        import torch

        with self._lock:
            if not self._waiting:
                return
            shape = self._waiting[0][0].shape
            most = max(1, _PIXELS_IN_A_BATCH[self.device] // (shape[0] * shape[1]))
            batch = [job for job in self._waiting if job[0].shape == shape][:most]
            taken = {future for _, future in batch}
            self._waiting = [job for job in self._waiting if job[1] not in taken]
        try:
            with torch.inference_mode():
                results = list(self._forward(np.stack([pixels for pixels, _ in batch])))
        except Exception as error:
            for future in taken:
                future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
