"""Which stretches of a video are lost to damage, found without decoding it."""

import math
import re
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import pairwise

import numpy as np

from gridsearch_core.plugin import Array, PictureError

from .capture import SOUND_PER_FAILURE
from .container_faults import first_fault, may_end_inside_a_frame
from .containers import DAMAGED, Container
from .packets import CODECS, Codec, Packet, decoder, packets

Span = tuple[float, float]
# This many usual frame lengths without a frame are a hole, but only in a file that shows other signs of damage.
HOLE = 1.6
# A frame is stored at most this many places from where it is shown.
MOST_REORDERED = 16
_SHORTEST_FRAME = 4
_JUNK = bytes(range(7, 256, 3)) * 8


def losses(container: Container, fourcc: bytes) -> list[Span]:
    """Each lasts until a key frame, because the frames before that show leftovers of earlier ones."""
    codec, fault = CODECS.get(fourcc), first_fault(container)
    if fault is not None and container.ends_in_zeros and container.stated_length:
        raise PictureError(container.name, DAMAGED)  # an unfinished download
    # An AVI file has no clock: frames are counted, so none after a fault has a known time.
    end = fault if fault is not None and container.kind == "avi" else container.length
    rows, last_run = [], list[Packet]()
    is_open_ended = may_end_inside_a_frame(container)
    for packet in packets(container, end):
        is_blank = len(packet.data) > _SHORTEST_FRAME and packet.data.count(0) == len(packet.data)
        is_impossible = bool(codec and re.search(codec.impossible, packet.data))
        rows.append((packet.time, len(packet.data), packet.is_key, is_blank, is_impossible, packet.failures))
        if is_open_ended and (packet.header or last_run):
            last_run = [] if packet.header else last_run
            last_run.append(packet)
    if not rows:
        return []
    times, sizes, is_key, blank, impossible, failures = map(np.array, zip(*rows, strict=True))
    after_failure = failures > 0
    for number in np.flatnonzero(after_failure):
        nearby = np.sort(times[max(0, number - MOST_REORDERED) : number + MOST_REORDERED])
        after_failure[number] = failures[number] * SOUND_PER_FAILURE > np.diff(nearby).max(initial=0)
    # Without compression all frames have one size, and a black one is all zeros.
    is_bad = impossible | (blank & (np.ptp(sizes) > 0))
    is_bad[:-1] |= is_bad[1:] | after_failure[1:]  # zeros at the end of a frame pass for padding
    if fault is not None:
        is_bad[min(_frames_before(container, fault), len(rows)) - 1] = True
    if codec and last_run and not is_bad[-1]:
        is_bad[-1] = not _ends_whole(codec, last_run, container.name)
    keys = np.append(np.sort(times[is_key & ~is_bad]), math.inf)
    lost = [
        (times[number : number + MOST_REORDERED].min(), keys[keys.searchsorted(times[number], "right")])
        for number in np.flatnonzero(is_bad)
    ]
    if after_failure[0] and keys[0]:
        lost.append((0, keys[0]))
    if (signs := np.flatnonzero(is_bad | after_failure)).size and len(shown := np.unique(times)) > 1:
        holes = np.flatnonzero(np.diff(shown) > HOLE * np.median(np.diff(shown)))
        holes = holes[shown[holes + 1] >= times[signs[0] :].min()]
        # The frame before a hole may be there only in part.
        lost += zip(shown[holes], keys[keys.searchsorted(shown[holes + 1])], strict=True)
    return sorted((float(start), float(until)) for start, until in lost if until > 0)


def _frames_before(container: Container, fault: int) -> int:
    with suppress(PictureError):
        if count := sum(1 for _ in packets(container, fault)):
            return count
    raise PictureError(container.name, DAMAGED)  # its clock would start at the first frame that is left


def _ends_whole(codec: Codec, run: Sequence[Packet], name: str) -> bool:
    """A whole frame looks the same whatever follows it. MPEG-2 is stricter, but numbers its rows of blocks."""
    if codec in (CODECS[b"MPG1"], CODECS[b"FMP4"]):
        return True  # as strict, and with no such numbers: there is no telling
    if codec == CODECS[b"MPG2"]:
        height, rows = int.from_bytes(run[0].header[5:7]) & 0xFFF, re.findall(rb"\0\0\x01([\x01-\xaf])", run[-1].data)
        # Two fields that are stored apart each count from 1.
        return sum(later != earlier for earlier, later in pairwise([b"", *rows])) * 16 >= height

    def last_frame(tail: bytes) -> Array | None:
        with closing(decoder(codec, [*run[:-1], run[-1]._replace(data=run[-1].data + tail)], name)) as capture:
            count = max(1, sum(run[0].time <= packet.time <= run[-1].time for packet in run))
            return capture.content() if all(capture.advance() for _ in range(count)) else None

    plain, followed = last_frame(b""), last_frame(_JUNK)
    return plain is not None and followed is not None and np.array_equal(plain, followed)
