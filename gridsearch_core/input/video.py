"""The frames of a video file, upright and with square pixels, through the FFmpeg inside OpenCV."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import cv2

from gridsearch_core.arrays import Array
from gridsearch_core.errors import PictureError

# FFmpeg goes by content, and would follow a playlist to other files and hosts. It looks behind an ID3 tag.
_CONTAINERS = re.compile(
    rb"(?!ID3)(\0...(ftyp|moov|mdat|wide|free|skip)|\x1aE\xdf\xa3|RIFF....AVI |0&\xb2u|FLV\x01|\0\0\x01\xba"
    rb"|(G.{187}){3}|(....G.{187}){3})",
    re.DOTALL,
)
_CONTAINER_NAMES = "MP4, MOV, MKV, WebM, AVI, WMV, FLV or MPEG"
_DAMAGED = "the video is cut off or damaged"


class Video:
    """A position in an open video. Times are in seconds from its start, rounded to milliseconds."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self.name = file, name
        self._capture = cv2.VideoCapture()
        self.rewind()

    def rewind(self) -> None:
        self._file.seek(0)
        if not self._capture.open(self._file, cv2.CAP_FFMPEG, []):  # type: ignore[call-overload]
            raise PictureError(self.name, _DAMAGED)

    def close(self) -> None:
        self._capture.release()

    def advance(self) -> float | None:
        return round(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 3) if self._capture.grab() else None

    def pixels(self) -> Array:
        return cv2.cvtColor(self._capture.retrieve()[1], cv2.COLOR_BGR2RGB)

    def go_to(self, time: float) -> None:
        lead, now = 0.0, None
        while now is None or now > time:
            if lead >= time:
                self.rewind()
                now = self.advance()
                break
            self._capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * (time - lead))
            lead, now = 4 * lead + 1, self.advance()
        while now is not None and now < time:
            now = self.advance()
        if now != time:
            raise PictureError(self.name, f"it has no frame at {time:.3f} s")


@contextmanager
def open_video(path: str | Path) -> Iterator[Video]:
    name = os.fspath(path)
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    try:
        if not stat.S_ISREG(Path(path).stat().st_mode):
            raise PictureError(name, "it is not a regular file")
        with Path(path).open("rb") as file:
            if not _CONTAINERS.match(file.read(1024)):
                raise PictureError(name, f"it is not a video in a known format ({_CONTAINER_NAMES})")
            video = Video(file, name)
            try:
                yield video
            finally:
                video.close()
    except OSError as error:
        raise PictureError(name, (error.strerror or str(error)).lower()) from error


def read_frame(path: str, time: float) -> Array:
    """The frame that was indexed at `time`, as upright, full-size RGB. Raises PictureError."""
    with open_video(path) as video:
        video.go_to(round(time, 3))
        return video.pixels()
