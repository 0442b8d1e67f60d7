"""Videos, through the FFmpeg inside OpenCV."""

from collections.abc import Iterator
from pathlib import Path

from gridsearch_core.plugin import Part, Reading, Source

from ..lib.media.containers import SIGNATURES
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
        if reading.places is not None:
            times = (float(place.removeprefix("t=")) for place in reading.places)
            return (Part(f"t={time:.3f}", pixels) for time, pixels in frames_at(str(file), times))
        frames = kept_frames(str(file), reading.frame_every, reading.progress)
        return (Part(f"t={span[0]:.3f}", pixels, span) for span, pixels in frames)
