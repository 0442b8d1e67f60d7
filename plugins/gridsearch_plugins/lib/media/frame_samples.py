"""Which frames of a video are worth indexing: a few a second, and of those the ones that show something new."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache

import cv2
import numpy as np

from gridsearch_core.plugin import Array

from .video import open_video

Span = tuple[float, float]
Watcher = Callable[[float, float], object]
"""Is told the time that has been reached, and the duration as far as it is known."""

# A frame is new if any patch of its thumbnail has changed by this many of 255 levels. Shrinking averages noise away.
_THUMBNAIL_SIDE = 320
_PATCH = (3, 3)
_CHANGE = 12


def _thumbnail(pixels: Array) -> Array:
    height, width = pixels.shape[:2]
    scale = min(0.5, _THUMBNAIL_SIDE / max(height, width))
    return cv2.resize(pixels, (math.ceil(width * scale), math.ceil(height * scale)), interpolation=cv2.INTER_AREA)


def _differ(one: Array, other: Array) -> bool:
    return one.shape != other.shape or bool(np.max(cv2.blur(cv2.absdiff(one, other), _PATCH)) > _CHANGE)


def _samples(path: str, every: float, watch: Watcher) -> Iterator[tuple[float, Array | None]]:
    """The first frame of each interval, and any that stays for a whole one. Last comes the end, with no pixels."""
    with open_video(path) as video, ExitStack() as stack:
        # That a frame stays, as in a screen recording, shows only once it is passed: a second decoder follows behind.
        follower = cache(lambda: stack.enter_context(open_video(path)))
        previous = sampled = -every
        while video.advance():
            if previous != sampled and video.time - previous >= every:
                yield previous, follower().pixels_at(previous)
            previous = video.time
            if round(video.time * 1000) // round(every * 1000) > round(sampled * 1000) // round(every * 1000):
                sampled = video.time
                watch(video.time, max(video.time, video.duration))
                yield video.time, video.pixels()
        yield round(video.time + video.frame_length, 3), None


def kept_frames(path: str, every: float, watch: Watcher) -> Iterator[tuple[Span, Array]]:
    """Their spans tile the video from 0 to its end. Raises PictureError, also after some frames."""
    return distinct(_samples(path, every, watch))


def distinct(samples: Iterable[tuple[float, Array | None]]) -> Iterator[tuple[Span, Array]]:
    """Each frame that shows something new, until the next that does. Last in `samples` is the end, with no pixels."""
    kept = None
    for time, pixels in samples:
        thumbnail = None if pixels is None else _thumbnail(pixels)
        if kept is not None:
            start, earlier, earlier_thumbnail = kept
            # Against the frame that was kept, not the last one seen, so that a slow fade adds up.
            if thumbnail is not None and not _differ(thumbnail, earlier_thumbnail):
                continue
            yield (start, time), earlier
        if pixels is not None and thumbnail is not None:
            kept = time, pixels, thumbnail
