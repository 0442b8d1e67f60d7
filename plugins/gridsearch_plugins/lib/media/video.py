"""The frames of a video file as a player shows them: upright, with square pixels, each at its own size."""

import stat
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np

from gridsearch_core.plugin import Array, PictureError

from .capture import SOUND_PER_FAILURE, Capture, FileStream, earlier_and_earlier
from .containers import DAMAGED, Container
from .losses import HOLE, MOST_REORDERED, Span, losses
from .true_frames import TrueFrames
from .wide_colour import Colours, for_a_screen

# In seconds: how far the ends of the pictures may lie from the ends that the file states.
_SLACK = 1.0
_WORTH_SEEKING = 20.0


class Video:
    """A position in an open video. Times are in seconds from its start, rounded to milliseconds."""

    def __init__(self, container: Container) -> None:
        self.name, self._container = container.name, container
        self._true_frames: TrueFrames | None = None
        self._colours = Colours(*container.colours)
        self._open()
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.frame_length = max(0.001, 1 / rate if rate > 0 else 0)
        self.duration = max(0.0, self._capture.get(cv2.CAP_PROP_FRAME_COUNT) / rate if rate > 0 else 0)
        """As the file states it, which may be 0, or count the sound and frames that are trimmed away."""

    def _open(self) -> None:
        changes = self._container.without_colours if self._colours.are_wide else {}
        self._capture = Capture(FileStream(self._container, self._container.length, changes), self.name)
        # A decoder works ahead, so it may fail some frames before it reaches the hole.
        self._failures = deque[int](maxlen=2 * MOST_REORDERED)
        self.time = -1.0
        """Of the frame that `pixels` gives."""
        self.follows_loss = False
        """Whether the frames just before this one failed to decode."""

    def close(self) -> None:
        self._capture.close()
        if self._true_frames:
            self._true_frames.close()

    def losses(self) -> list[Span]:
        return losses(self._container, self._capture.codec)

    @property
    def stands_alone(self) -> bool:
        """Whether the frame is decoded without the help of others."""
        return chr(int(self._capture.get(cv2.CAP_PROP_FRAME_TYPE))) not in "PBS"

    def advance(self) -> bool:
        """To the next frame that has a later time. False at the end."""
        capture, untimed = self._capture, 0
        while capture.advance():
            self._failures.append(capture.failures if self.time >= 0 else 0)
            if (time := 0.0 if self.time < 0 and capture.time <= _SLACK else capture.time) > self.time:
                gap, self.time = time - self.time, time
                self.follows_loss = HOLE * self.frame_length < gap < sum(self._failures) * SOUND_PER_FAILURE
                return True
            # The frames that a decoder holds back may come out at the end with no time.
            if (untimed := untimed + 1) > MOST_REORDERED:
                cure = "mend it with `ffmpeg -i OLD -c copy NEW.mkv`"
                raise PictureError(self.name, f"its clock jumps back after {self.time:.1f} s; {cure}")
        if self.time < 0:
            raise PictureError(self.name, "none of its frames can be decoded")
        if self._container.ends_in_zeros and not 0 < self.duration < self.time + _SLACK:
            raise PictureError(self.name, DAMAGED)
        return False

    def pixels(self) -> Array:
        """RGB."""
        self._true_frames = self._true_frames or TrueFrames(self._container, self._capture)
        if true_frame := self._true_frames.at(self._capture.time):
            frame, stretch = true_frame
        elif (stored := self._capture.content()) is not None:
            frame, stretch = cv2.cvtColor(stored, cv2.COLOR_BGR2RGB), self._capture.stretch
            frame = for_a_screen(frame, self._colours) if self._colours.are_wide else frame
        else:
            raise PictureError(self.name, DAMAGED)
        height, width = frame.shape[:2]
        size = round(width * max(1, stretch)), round(height * max(1, 1 / stretch))
        frame = cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC)
        quarters = round(self._capture.get(cv2.CAP_PROP_ORIENTATION_META) / 90)
        return np.ascontiguousarray(np.rot90(frame[::-1] if self._container.is_mirrored else frame, -quarters))

    def go_to(self, time: float) -> None:
        """Only forwards. Time 0 is the first frame, however late that is."""
        if time and (self.time < 0 or time - self.time > _WORTH_SEEKING):
            self._seek_before(time)
        while self.time < time and self.advance():
            pass
        if time and self.time != time:
            raise PictureError(self.name, f"it has no frame at {time:.3f} s")
        # Decoding stumbles where it starts in the middle.
        self._failures.clear()
        self.follows_loss = False

    def pixels_at(self, time: float) -> Array:
        self.go_to(time)
        return self.pixels()

    def _seek_before(self, time: float) -> None:
        for near in earlier_and_earlier(time):
            if near:
                self._capture.seek(near)
                if self._capture.advance() and 0 < self._capture.time <= time:
                    self.time = self._capture.time
                    return
        self._capture.close()
        self._open()


@contextmanager
def open_video(path: str) -> Iterator[Video]:
    with ExitStack() as stack:
        try:
            if not stat.S_ISREG(Path(path).stat().st_mode):
                raise PictureError(path, "it is not a regular file")  # opening a pipe would wait for ever
            video = Video(Container(stack.enter_context(Path(path).open("rb")), path))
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
            yield time, video.pixels_at(time)
