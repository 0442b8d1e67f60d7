"""A loose plugin: the toy pipeline, with pictures that kill or hold up their worker, and workers that differ."""

import os
import signal
import time
from pathlib import Path

import toys
from toys import gridsearch_localizers, gridsearch_quantizers, gridsearch_scorers  # noqa: F401

from gridsearch_core.plugin import hookimpl

POISON, GATED, SLOW, STUCK_ONCE = 250, 251, 252, 253


class Dots(toys.Dots):
    gate: str = ""
    """A picture with the word GATED writes its process's id into this folder, and waits for a file `open` there."""

    def identity(self):
        return os.environ.get("TOY_WEIGHTS", "weights 1")

    def extract(self, pixels, mask, is_query):
        if (pixels[..., 0] == POISON).any():
            os.kill(os.getpid(), signal.SIGKILL)
        if (pixels[..., 0] == GATED).any():
            Path(self.gate, f"{os.getpid()}.waiting").touch()
            while not Path(self.gate, "open").exists():
                time.sleep(0.02)
        if (pixels[..., 0] == SLOW).any():
            time.sleep(0.3)
        if (pixels[..., 0] == STUCK_ONCE).any() and not list(Path(self.gate).glob("*.stuck")):
            Path(self.gate, f"{os.getpid()}.stuck").touch()
            time.sleep(600)
        return super().extract(pixels, mask, is_query)


Dots.version = int(os.environ.get("TOY_VERSION", Dots.version))


class Red(toys.Red):
    def sample_size(self, total):
        return 100


@hookimpl
def gridsearch_extractors():
    return {"dots": Dots}


@hookimpl(specname="gridsearch_quantizers")
def gridsearch_learning_quantizers():
    return {"learning_red": Red}
