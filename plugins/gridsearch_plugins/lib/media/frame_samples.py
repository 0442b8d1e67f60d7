"""Which frames of a video are worth indexing: a few a second, and of those the ones that show something new."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache

import cv2
import numpy as np

from gridsearch_core.plugin import Array, PictureError

from .containers import DAMAGED
from .losses import Span
from .video import Video, open_video

Watcher = Callable[[float, float], object]
"""Is told the time that has been reached, and the duration as far as it is known."""

# A frame is new if any patch of its thumbnail has changed by this many of 255 levels. Shrinking averages noise away.
_THUMBNAIL_SIDE = 320
_PATCH = (3, 3)
_CHANGE = 12
# In seconds. An appearance is joined across any shorter gap, and must not be across damage.
_SHORTEST_LOSS = 1.01


def _thumbnail(pixels: Array) -> Array:
    height, width = pixels.shape[:2]
    scale = min(0.5, _THUMBNAIL_SIDE / max(height, width))
    return cv2.resize(pixels, (math.ceil(width * scale), math.ceil(height * scale)), interpolation=cv2.INTER_AREA)


def _differ(one: Array, other: Array) -> bool:
    return one.shape != other.shape or bool(np.max(cv2.blur(cv2.absdiff(one, other), _PATCH)) > _CHANGE)


def _sound_frames(video: Video, since: float, lost: list[Span]) -> Iterator[tuple[float, bool]]:
    """Stops at each frame that can be trusted, with its time and True. Where those break off, the time and False."""
    ahead, last, until, needs_key = deque(video.losses()), -math.inf, -math.inf, False
    video.go_to(since)
    while True:
        starts = []
        while ahead and ahead[0][0] <= video.time:
            starts.append(ahead[0][0])
            until = max(until, ahead.popleft()[1])
        if video.follows_loss:
            starts.append(last + video.frame_length)
            needs_key = True
        if starts and not (lost and lost[-1][1] == math.inf):
            lost.append((start := round(max(0, min(starts), last + 0.001), 3), math.inf))
            until = max(until, start + _SHORTEST_LOSS)
            yield start, False
        needs_key = needs_key and not video.stands_alone
        if video.time >= until and not needs_key:
            if lost and lost[-1][1] == math.inf:
                lost[-1] = lost[-1][0], video.time
            yield (last := video.time), True
        if until == math.inf or not video.advance():
            break
    end = round(last + video.frame_length, 3)
    if ahead and not (lost and lost[-1][1] == math.inf):
        lost.append((end, math.inf))
    yield end, False


def _samples(
    path: str, every: float, watch: Watcher, since: float, lost: list[Span]
) -> Iterator[tuple[float, Array | None]]:
    """The first frame of each interval, and any that stays for a whole one. Where they break off, no pixels."""
    with open_video(path) as video, ExitStack() as stack:
        # That a frame stays, as in a screen recording, shows only once it is passed: a second decoder follows behind.
        follower = cache(lambda: stack.enter_context(open_video(path)))
        previous = sampled = -every
        for time, is_frame in _sound_frames(video, since, lost):
            if not is_frame:
                previous = sampled = -every
                yield time, None
                continue
            if previous != sampled and time - previous >= every:
                yield previous, follower().pixels_at(previous)
            previous = time
            if round(time * 1000) // round(every * 1000) > round(sampled * 1000) // round(every * 1000):
                sampled = time
                watch(time, max(time, video.duration))
                yield time, video.pixels()


def kept_frames(path: str, every: float, watch: Watcher, since: float = 0) -> Iterator[tuple[Span, Array | None]]:
    """Their spans tile the video from the frame at `since` to its end, but for what is lost to damage. That comes
    last, with no pixels; it lasts for ever if nothing sound follows it. Raises PictureError, also after some frames."""
    lost: list[Span] = []
    is_empty = True
    for frame in distinct(_samples(path, every, watch, since, lost)):
        is_empty = False
        yield frame
    if is_empty:
        raise PictureError(path, DAMAGED)
    yield from ((span, None) for span in lost)


def distinct(samples: Iterable[tuple[float, Array | None]]) -> Iterator[tuple[Span, Array]]:
    """Each frame that shows something new, until the next that does. A sample with no pixels is an end."""
    kept = None
    for time, pixels in samples:
        thumbnail = None if pixels is None else _thumbnail(pixels)
        if kept is not None:
            start, earlier, earlier_thumbnail = kept
            # Against the frame that was kept, not the last one seen, so that a slow fade adds up.
            if thumbnail is not None and not _differ(thumbnail, earlier_thumbnail):
                continue
            yield (start, time), earlier
        kept = None if pixels is None or thumbnail is None else (time, pixels, thumbnail)
