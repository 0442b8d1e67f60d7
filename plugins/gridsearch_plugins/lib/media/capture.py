"""OpenCV's FFmpeg, reading from a Python stream: given a name, it would take that for an address or a pattern."""

import io
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import cv2

from gridsearch_core.plugin import Array, PictureError

from .containers import DAMAGED, Container

# Older ones leave interlaced frames black, and cannot decode AV1.
_OLDEST_OPENCV = 5, 1
# Room for 8K.
MAX_FRAME_PIXELS = 40_000_000
# Anamorphic video stretches a pixel at most twofold.
_MOST_STRETCH = 4
# OpenCV reports a frame that cannot be read just as it does the end, so the end is this many failures in a row, beyond
# one for each frame that an MP4 file's table still promises.
_FAILURES_AT_END, _MOST_PROMISED = 1000, 200_000
# It also fails once for every 4,096 packets of sound in a row, which last longer than this many seconds.
SOUND_PER_FAILURE = 5.0
_T = TypeVar("_T")


class Stream(io.BufferedIOBase):
    """An exception that leaves `read` or `seek` would crash OpenCV, so it is kept in `error`."""

    error: Exception | None = None
    lists_its_frames = False
    lead_in = 0.0
    """The seconds that come before time 0."""

    def take(self, size: int) -> bytes:
        raise NotImplementedError

    def read(self, size: int | None = -1) -> bytes:
        try:
            return self.take(size or 0)
        except Exception as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return -1


class FileStream(Stream):
    """The file up to `end`, with a position of its own, and with these `changes` to its bytes."""

    def __init__(self, container: Container, end: int, changes: Mapping[int, int], lead_in: float = 0) -> None:
        self._changes, self.lead_in = changes, lead_in
        self._container, self._end, self._at = container, end, 0
        self.lists_its_frames = container.kind == "mp4"

    def take(self, size: int) -> bytes:
        data = self._container.read(self._at, max(0, min(size, self._end - self._at)))
        for position, byte in self._changes.items():
            if 0 <= (at := position - self._at) < len(data):
                data = data[:at] + bytes([byte]) + data[at + 1 :]
        self._at += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(0, offset + {os.SEEK_CUR: self._at, os.SEEK_END: self._end}.get(whence, 0))
        return self._at

    def tell(self) -> int:
        return self._at


class PieceStream(Stream):
    """Bytes that are made as they are needed."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._piece = pieces, io.BytesIO()

    def take(self, size: int) -> bytes:
        if not (data := self._piece.read(size)):
            self._piece = io.BytesIO(next(self._pieces, b""))
        return data or self._piece.read(size)

    def tell(self) -> int:
        return -1


class Capture:
    """Goes from frame to frame; or if `raw`, from packet to packet, without decoding them."""

    def __init__(self, stream: Stream, name: str, *, raw: bool = False) -> None:
        if (cv2.getVersionMajor(), cv2.getVersionMinor()) < _OLDEST_OPENCV:
            cure = "uninstall every opencv package, then install opencv-python-headless"
            raise PictureError(name, f"videos need OpenCV 5.1 or later, but cv2 is {cv2.getVersionString()}; {cure}")
        self._stream, self._name, self._capture = stream, name, cv2.VideoCapture()
        self._thread = ThreadPoolExecutor(1, "video")
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        # A timeout would end the video where the process was suspended.
        options = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 0, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 0]
        log = cv2.utils.logging
        level = log.setLogLevel(log.LOG_LEVEL_SILENT)
        try:
            opened = self._call(self._capture.open, stream, cv2.CAP_FFMPEG, options + [cv2.CAP_PROP_FORMAT, -1] * raw)
        finally:
            if level != log.LOG_LEVEL_SILENT:  # as it is while another thread opens a video
                log.setLogLevel(level)
        if not opened:
            raise PictureError(name, f"{DAMAGED}, or has no pictures in a known codec")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        self.get = get = self._capture.get
        self.size = width, height = get(cv2.CAP_PROP_FRAME_WIDTH), get(cv2.CAP_PROP_FRAME_HEIGHT)
        if width * height > MAX_FRAME_PIXELS:
            limit = f"the limit for a video is {MAX_FRAME_PIXELS / 1e6:g} megapixels"
            raise PictureError(name, f"it is too large, {width:g} x {height:g}; {limit}")
        wide, high = get(cv2.CAP_PROP_SAR_NUM), get(cv2.CAP_PROP_SAR_DEN)
        self.stretch = wide / high if min(wide, high) * _MOST_STRETCH >= max(wide, high, 1) else 1.0
        """The width of a pixel over its height."""
        self.codec = (int(get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little").upper()
        self.time = 0.0
        """In seconds from the start of the stream, rounded to milliseconds."""
        self.failures = 0
        """How often reading failed just before this frame."""

    def _call(self, function: Callable[..., _T], *arguments: Any) -> _T:
        """Ctrl-C raises on the main thread, and so might inside the stream's methods: they must run on another."""
        is_main = threading.current_thread() is threading.main_thread()
        result = self._thread.submit(function, *arguments).result() if is_main else function(*arguments)
        if self._stream.error:
            raise self._stream.error
        return result

    def _failures_before_next(self) -> int | None:
        promised = int(self.get(cv2.CAP_PROP_FRAME_COUNT) - self.get(cv2.CAP_PROP_POS_FRAMES))
        attempts = range(_FAILURES_AT_END + min(max(0, promised), _MOST_PROMISED) * self._stream.lists_its_frames)
        return next((failures for failures in attempts if self._capture.grab()), None)

    def advance(self) -> bool:
        if (failures := self._call(self._failures_before_next)) is None:
            return False
        self.time, self.failures = round(self.get(cv2.CAP_PROP_POS_MSEC) / 1000 - self._stream.lead_in, 3), failures
        return True

    def seek(self, time: float) -> None:
        """OpenCV seeks as if the rate were constant, so it may land too late."""
        self._call(self._capture.set, cv2.CAP_PROP_POS_MSEC, 1000 * (time + self._stream.lead_in))

    def content(self) -> Array | None:
        """BGR pixels, or the packet's bytes."""
        is_there, content = self._capture.retrieve()
        return content if is_there else None

    def close(self) -> None:
        self._thread.shutdown()
        self._capture.release()


def earlier_and_earlier(time: float) -> Iterator[float]:
    """Where to seek, until it lands in time. The last is 0."""
    lead = 0.0
    while lead < time:
        yield time - lead
        lead = 4 * lead + 1
    yield 0.0
