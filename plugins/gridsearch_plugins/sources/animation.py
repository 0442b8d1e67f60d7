"""Animated GIF, WebP and PNG, through Pillow."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from gridsearch_core.plugin import Array, Part, Reading, Source, open_image

from ..lib.media.frame_samples import distinct

# Browsers show a frame for this long if its file asks for next to no time. In milliseconds.
_SHORTEST, _USUAL = 11, 100
_WEBP_ANIMATED = 0b10


class Animation(Source):
    """Every frame that shows something new, as those of a video."""

    suffixes = frozenset({".gif", ".webp", ".apng"})
    unit = "frame"

    def accepts(self, file: Path, head: bytes) -> bool:
        if head.startswith((b"GIF8", b"\x89PNG")):
            # What cannot be opened is reported as a picture.
            with suppress(Exception), file.open("rb") as opened, open_image(opened) as image:
                return bool(getattr(image, "is_animated", False))
        # Pillow would read all of a WebP file to open it.
        return bool((flags := re.match(rb"(?s)RIFF....WEBPVP8X....(.)", head)) and ord(flags[1]) & _WEBP_ANIMATED)

    def parts(self, file: Path, reading: Reading) -> Iterator[Part]:
        def samples(image: Any) -> Iterator[tuple[float, Array | None]]:
            time = 0
            for number, _ in replace(reading, places=None).pages(image.n_frames):
                image.seek(number)
                # Pillow's own conversion would clip 16-bit grey to white.
                frame = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if image.mode == "I;16" else image
                yield time / 1000, np.array(frame.convert("RGBA"))
                duration = round(image.info.get("duration", 0))
                time += duration if duration >= _SHORTEST else _USUAL
            yield time / 1000, None

        with file.open("rb") as opened, open_image(opened) as image:
            for span, pixels in distinct(samples(image)):
                yield Part(f"t={span[0]:.3f}", pixels, span)
