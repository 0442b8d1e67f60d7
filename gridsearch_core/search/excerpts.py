"""Some pictures of a view, copied into memory so that searching them reads nothing of the others."""

import numpy as np

from ..base.arrays import Array
from ..base.results import Box
from ..input.pictures import Picture
from ..pipeline.sources import Sources
from ..plugin import Crop
from ..store.in_memory import MemorySegment, searched_records
from ..store.segment_reader import SegmentReader
from ..store.view import View
from .stored_pictures import FarSegment, content_of, files_changed, read_crops, read_stored


class Excerpt(MemorySegment, FarSegment):
    """The rows of some pictures of a segment. Their pixels stay with that segment, which may be on another machine."""

    def __init__(self, sources: Sources, whole: SegmentReader, numbers: Array) -> None:
        super().__init__(searched_records(whole, numbers))
        self._sources, self._whole, self._numbers = sources, whole, numbers

    def picture(self, number: int, longest: int, box: Box | None = None, margin: float = 0) -> Picture:
        return read_stored(self._sources, self._whole, int(self._numbers[number]), longest, box, margin)

    def crops(self, numbers: Array, boxes: Array, longest: int, grey: bool) -> list[Crop | None]:
        return read_crops(self._sources, self._whole, self._numbers[numbers], boxes, longest, grey)

    def content(self, number: int) -> str:
        return content_of(self._whole, int(self._numbers[number]))

    def changed(self, numbers: Array) -> list[bool]:
        return files_changed(self._whole, self._numbers[numbers])


def excerpts_of(sources: Sources, view: View[SegmentReader], pictures: Array) -> list[Excerpt]:
    """`pictures` ascend, and the excerpts hold them in that order."""
    slots = view.firsts.searchsorted(pictures, "right") - 1

    def excerpt(slot: int) -> Excerpt:
        return Excerpt(sources, view.segments[slot], pictures[slots == slot] - view.firsts[slot])

    return view.each(excerpt, np.unique(slots).tolist())
