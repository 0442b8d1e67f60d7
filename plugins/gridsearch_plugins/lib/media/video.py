"""The frames of a video file, upright and with square pixels, through the FFmpeg inside OpenCV."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2

from gridsearch_core.plugin import Array, PictureError

from .containers import DAMAGED, Container

# Room for 8K.
MAX_FRAME_PIXELS = 40_000_000
# Anamorphic video stretches a pixel at most twofold.
_MOST_STRETCH = 4
# OpenCV reports a frame that cannot be decoded just as it does the end, so the end is this many failures in a row.
_FAILURES_AT_END = 1000
# A decoder holds back at most 16 frames, which may come out at the end with no time.
_MOST_UNTIMED = 16
# In seconds. A recording of a broadcast survives shorter dropouts.
_LONGEST_LOSS = 1.0
_WORTH_SEEKING = 20.0


class Video:
    """A position in an open video. Times are in seconds from its start, rounded to milliseconds."""

    def __init__(self, descriptor: int, name: str) -> None:
        self.name, self._descriptor = name, descriptor
        self._container = Container(descriptor, name)
        self._capture = capture = cv2.VideoCapture()
        self._rewind()
        rate = capture.get(cv2.CAP_PROP_FPS)
        self.frame_length = max(0.001, 1 / rate if rate > 0 else 0)
        self.duration = max(0.0, capture.get(cv2.CAP_PROP_FRAME_COUNT) / rate if rate > 0 else 0)
        """As the file states it, which may be 0, or count the sound and frames that are trimmed away."""
        wide, high = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
        stretch = wide / high if min(wide, high) * _MOST_STRETCH >= max(wide, high, 1) else 1.0
        self._stretch = 1 / stretch if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 else stretch
        self._check_size(capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT))

    def _check_size(self, width: float, height: float) -> None:
        if width * height > MAX_FRAME_PIXELS:
            limit = f"the limit for a video is {MAX_FRAME_PIXELS / 1e6:g} megapixels"
            raise PictureError(self.name, f"it is too large, {width:g} x {height:g}; {limit}")

    def _rewind(self) -> None:
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        log = cv2.utils.logging
        level = log.setLogLevel(log.LOG_LEVEL_SILENT)
        try:
            # FFmpeg would take the real name for an address or a pattern, and a Python stream crashes OpenCV if a
            # read fails. A timeout would end the video where the process was suspended.
            patient = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 0, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 0]
            opened = self._capture.open(f"/dev/fd/{self._descriptor}", cv2.CAP_FFMPEG, patient)
        finally:
            if level != log.LOG_LEVEL_SILENT:  # as it is while another thread opens a video
                log.setLogLevel(level)
        if not opened:
            raise PictureError(self.name, f"{DAMAGED}, or has no pictures in a known codec")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        self.time = -1.0
        """Of the frame that `pixels` gives. The first frame's is 0."""

    def close(self) -> None:
        self._capture.release()

    def _position(self) -> float:
        return round(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 3)

    def advance(self) -> bool:
        """To the next frame that has a later time. False at the end, and PictureError where frames are lost."""
        failures = untimed = 0
        while failures < _FAILURES_AT_END:
            if not self._capture.grab():
                failures += 1
            elif (time := 0.0 if self.time < 0 else self._position()) > self.time:
                if time and failures * self.frame_length > _LONGEST_LOSS:
                    raise PictureError(self.name, f"the video is damaged after {self.time:.1f} s")
                self.time = time
                return True
            elif (untimed := untimed + 1) > _MOST_UNTIMED:
                cure = "mend it with `ffmpeg -i OLD -c copy NEW.mkv`"
                raise PictureError(self.name, f"its clock jumps back after {self.time:.1f} s; {cure}")
        if self.time < 0:
            raise PictureError(self.name, "none of its frames can be decoded")
        if self._container.ends_in_zeros and not 0 < self.duration < self.time + _LONGEST_LOSS:
            raise PictureError(self.name, DAMAGED)
        return False

    def pixels(self) -> Array:
        """RGB."""
        is_there, frame = self._capture.retrieve()
        if not is_there:
            raise PictureError(self.name, DAMAGED)
        height, width = frame.shape[:2]
        self._check_size(width, height)
        size = round(width * max(1, self._stretch)), round(height * max(1, 1 / self._stretch))
        return cv2.cvtColor(cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC), cv2.COLOR_BGR2RGB)

    def pixels_at(self, time: float) -> Array:
        """Decodes forwards from here."""
        while self.time < time and self.advance():
            pass
        if self.time != time:
            raise PictureError(self.name, f"it has no frame at {time:.3f} s")
        return self.pixels()

    def seek_before(self, time: float) -> None:
        """OpenCV seeks as if the rate were constant, so it may land too late. Then it has to aim earlier."""
        lead = 0.0
        while lead < time:
            self._capture.set(cv2.CAP_PROP_POS_MSEC, 1000 * (time - lead))
            if self._capture.grab() and 0 < self._position() <= time:
                self.time = self._position()
                return
            lead = 4 * lead + 1
        if lead:
            self._rewind()


@contextmanager
def open_video(path: str) -> Iterator[Video]:
    with ExitStack() as stack:
        try:
            if not stat.S_ISREG(Path(path).stat().st_mode):
                raise PictureError(path, "it is not a regular file")  # opening a pipe would wait for ever
            video = Video(stack.enter_context(Path(path).open("rb")).fileno(), path)
        except FileNotFoundError as error:
            raise PictureError(path, "the file does not exist") from error
        except OSError as error:
            raise PictureError(path, (error.strerror or str(error)).lower()) from error
        stack.callback(video.close)
        yield video


def frames_at(path: str, times: Iterable[float]) -> Iterator[tuple[float, Array]]:
    """The frames that were indexed at these times, as upright, full-size RGB. Raises PictureError."""
    with open_video(path) as video:
        for time in sorted(times):
            if video.time < 0 or time - video.time > _WORTH_SEEKING:
                video.seek_before(time)
            yield time, video.pixels_at(time)
