"""The demo's pictures as files."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from gridsearch_core import Box, Progress
from gridsearch_core.base.whole_files import write_whole

from .logos import LOGO_NAMES, draw_logo
from .scenes import draw_scene

_A, _B, _C = LOGO_NAMES
_LOGOS_IN_TURN = ((_A,), (_B,), (_C,), (), (_A, _B), (), (_B, _C), (_A,), (), (_C,), (), (_A, _C), (_B,), (), ())


@dataclass(frozen=True)
class Collection:
    photos: Path
    """The folder of scenes."""
    logos: dict[str, Path]
    """A clean picture of each logo, by name."""
    truth: dict[str, dict[str, Box]]
    """For each logo, its true box in each scene that holds it, by the scene's id."""


def write_collection(
    folder: Path, count: int = 30, *, seed: int = 0, progress: Callable[[Progress], object] | None = None
) -> Collection:
    """Writes `photos/` and `logos/` under `folder`. A file that is already there is left as it is."""
    logos = {name: folder / "logos" / f"{name}.png" for name in LOGO_NAMES}
    collection = Collection(folder / "photos", logos, {name: {} for name in LOGO_NAMES})
    for name, path in logos.items():
        _save_new(draw_logo(name), path, "PNG")
    for number in range(count):
        scene = draw_scene(seed * 1_000_000 + number, _LOGOS_IN_TURN[number % len(_LOGOS_IN_TURN)])
        path = collection.photos / f"scene-{number + 1:02}.jpg"
        _save_new(scene.image, path, "JPEG")
        for name, box in scene.boxes.items():
            collection.truth[name][str(path.resolve())] = box
        if progress:
            progress(Progress("Drawing pictures", number + 1, count))
    return collection


def _save_new(image: Image.Image, path: Path, file_format: str) -> None:
    if not os.path.lexists(path):
        image.save(encoded := io.BytesIO(), file_format, quality=88)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole({path: encoded.getvalue()})
