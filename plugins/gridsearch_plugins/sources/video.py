"""Videos, through the FFmpeg inside OpenCV."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gridsearch_core.plugin import Part, PictureError, Reading, Source

from ..lib.media.containers import SIGNATURES, Container
from ..lib.media.frame_samples import kept_frames
from ..lib.media.video import frames_at


class Video(Source):
    """A few frames a second, and of those the ones that show something new."""

    suffixes = frozenset(
        {
            ".mp4",
            ".m4v",
            ".mov",
            ".3gp",
            ".mkv",
            ".webm",
            ".avi",
            ".wmv",
            ".flv",
            ".mpg",
            ".mpeg",
            ".ts",
            ".mts",
            ".m2ts",
        }
    )
    unit = "second"

    def accepts(self, file: Path, head: bytes) -> bool:
        """By content too, as where a link leads to a file that is named by its hash."""
        return super().accepts(file, head) or bool(SIGNATURES.match(head) and not head.startswith(b"GIF8"))

    def parts(self, file: Path, reading: Reading) -> Iterator[Part]:
        with file.open("rb") as opened:
            taken = Container(opened, str(file)).created()
        if reading.places is not None:
            times = (float(place.removeprefix("t=")) for place in reading.places)
            return (Part(f"t={time:.3f}", pixels, taken=taken) for time, pixels in frames_at(str(file), times))
        return (replace(part, taken=taken) for part in _sampled(str(file), reading))


def _sampled(path: str, reading: Reading, since: float = 0) -> Iterator[Part]:
    for (start, end), pixels in kept_frames(path, reading.frame_every, reading.progress, since):
        if pixels is None:
            yield Part(f"t={start:.3f}", PictureError(path, _loss(start, end)))
            continue
        yield Part(f"t={start:.3f}", pixels, (start, end))
        if reading.stored and (start, end) == (0, reading.stored[0]):
            break
    else:
        return
    yield from _sampled(path, reading, reading.stored[1])


def _loss(start: float, end: float) -> str:
    if end == math.inf:
        return f"the video is cut off or damaged at {start:.1f} s, so the rest is left out"
    return f"the video is damaged from {start:.1f} to {end:.1f} s, so that stretch is left out"
