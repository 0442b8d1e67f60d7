"""Records that are searched where they are, with no file."""

from collections.abc import Sequence

import numpy as np

from ..base.arrays import Array
from .manifest import Manifest
from .postings import MAX_PICTURES
from .records import Record
from .segment import ArraySegment, segment_arrays
from .view import View


class MemorySegment(ArraySegment):
    """Of at least one record."""

    def __init__(self, records: Sequence[Record]) -> None:
        assert len(records) <= MAX_PICTURES
        super().__init__(segment_arrays(records))
        self._blobs = [record.blobs for record in records]

    def blob_names(self, number: int) -> list[str]:
        return list(self._blobs[number])

    def blob(self, number: int, name: str) -> bytes:
        return self._blobs[number][name]()


class Excerpt(MemorySegment):
    """The rows of some pictures of a segment, so that searching them reads nothing of the others. It has no pixels."""

    def __init__(self, whole: ArraySegment, numbers: Array) -> None:
        super().__init__(searched_records(whole, numbers))
        self.whole, self.numbers = whole, numbers


def excerpts_of(view: View, pictures: Array) -> list[Excerpt]:
    """`pictures` ascend, and the excerpts hold them in that order."""
    return [Excerpt(segment, numbers) for segment, _, numbers in view.by_segment(pictures)]


def view_of(segments: Sequence[ArraySegment], like: View) -> View:
    """All pictures of these segments, under the name, pipeline and vocabulary of `like`."""
    view = View(like.name, like.manifest.model_copy(update={"segments": ()}), segments)
    view.trained, view.missing = like.trained, like.missing
    return view


def view_of_records(records: Sequence[Record]) -> View:
    """Of no index. It has no vocabulary of its own."""
    segments = [MemorySegment(records[at : at + MAX_PICTURES]) for at in range(0, len(records), MAX_PICTURES)]
    return View("", Manifest(config={}, versions={}), segments)


def searched_records(segment: ArraySegment, numbers: Array) -> list[Record]:
    """These pictures without their blobs."""
    runs = {
        name: np.split(segment.runs(name, numbers), np.cumsum(starts[numbers + 1] - starts[numbers]))
        for name, starts in segment.starts.items()
    }
    rows = enumerate(zip(segment.entries.read(numbers), segment.working_sizes[numbers].tolist(), strict=True))
    return [Record(entry, tuple(size), {name: own[n] for name, own in runs.items()}, {}) for n, (entry, size) in rows]
