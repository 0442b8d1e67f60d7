"""Logos pasted on a backdrop, and the whole lit and blurred as a camera would."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from gridsearch_core import Box

from .backdrops import SIZE, draw_backdrop
from .logos import draw_logo


@dataclass(frozen=True)
class Scene:
    image: Image.Image
    boxes: dict[str, Box]
    """The true box of each logo in the picture, by name."""


def draw_scene(seed: int, logos: Sequence[str] = ()) -> Scene:
    """An 800x600 picture that holds up to two of `LOGO_NAMES`. The same arguments give the same picture."""
    if len(logos) > 2:
        raise ValueError("A scene has room for two logos.")
    random = Random(seed)
    image = draw_backdrop(random)
    # Each logo gets its own strip of the picture, so that none hides another.
    strip = SIZE[0] / max(len(logos), 1)
    boxes = {}
    for place, name in enumerate(random.sample(logos, len(logos))):
        logo = draw_logo(name)
        corners = _pose(logo.size, random)
        corners -= corners.min(axis=0)
        width, height = corners.max(axis=0)
        x, y = place * strip + random.uniform(8, strip - width - 8), random.uniform(24, SIZE[1] - height - 24)
        _paste(image, logo, corners + np.array([x, y]))
        boxes[name] = (float(x), float(y), float(x + width), float(y + height))
    return Scene(_photograph(image, random), boxes)


def _outline(size: tuple[int, int]) -> NDArray[np.float64]:
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1)], dtype=np.float64) * size


def _pose(size: tuple[int, int], random: Random) -> NDArray[np.float64]:
    """A logo's corners after a random scale, perspective and rotation."""
    corners = (_outline(size) - np.divide(size, 2)) / math.hypot(*size)
    depth = 1 + corners @ (random.uniform(-0.35, 0.35), random.uniform(-0.2, 0.2))
    corners = corners * (random.uniform(0.8, 1), 1) / depth[:, None]
    turn = random.uniform(-math.pi, math.pi) if random.random() < 0.25 else random.uniform(-0.4, 0.4)
    rotation = np.array([(math.cos(turn), math.sin(turn)), (-math.sin(turn), math.cos(turn))])
    return np.asarray(corners @ rotation * random.uniform(130, 310))


def _paste(image: Image.Image, logo: Image.Image, corners: NDArray[np.float64]) -> None:
    # Pillow's warp skips pixels when it shrinks, so it works at twice the size.
    equations = [
        row
        for (x, y), (u, v) in zip(corners * 2, _outline(logo.size), strict=True)
        for row in ((x, y, 1, 0, 0, 0, -u * x, -u * y), (0, 0, 0, x, y, 1, -v * x, -v * y))
    ]
    to_logo = np.linalg.solve(equations, _outline(logo.size).ravel()).tolist()
    doubled = (image.width * 2, image.height * 2)
    layer = logo.convert("RGBA").transform(doubled, Image.Transform.PERSPECTIVE, to_logo, Image.Resampling.BILINEAR)
    layer = layer.reduce(2)
    shadow = layer.getchannel("A").filter(ImageFilter.GaussianBlur(5)).point(lambda alpha: alpha // 2)
    image.paste("black", (4, 6), shadow)
    image.paste(layer, mask=layer)


def _photograph(image: Image.Image, random: Random) -> Image.Image:
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 0.8))), dtype=np.float32)
    y, x = np.ogrid[: image.height, : image.width]
    distance = np.hypot(x / image.width - random.random(), y / image.height - random.random())
    light = random.uniform(0.98, 1.12) - random.uniform(0.1, 0.4) * distance**2
    warmth = random.uniform(-0.05, 0.07)
    grain = np.random.default_rng(random.getrandbits(32)).normal(0, 2, light.shape)
    lit = pixels * light[..., None] * (1 + warmth, 1, 1 - warmth) + grain[..., None]
    return Image.fromarray(lit.clip(0, 255).astype(np.uint8))
