import numpy as np
from toys import dotted

from gridsearch_core.search.stored_pictures import read_crops
from gridsearch_core.store.in_memory import MemorySegment, searched_records, view_of
from gridsearch_core.store.snapshot import Snapshot


def test_records_in_memory_are_read_as_those_in_a_file(toy_index):
    index = toy_index({str(n): dotted(n, count=10 * n) for n in range(5)})
    index.compact()
    (stored,) = (snapshot := Snapshot.latest(index.path)).segments
    held, numbers = MemorySegment(list(snapshot.records())), np.array([4, 0, 2])
    for part in (stored, held):
        for ours, theirs in zip(searched_records(part, numbers), stored.records(numbers.tolist()), strict=True):
            assert (ours.entry, ours.working_size) == (theirs.entry, theirs.working_size)
            np.testing.assert_equal(ours.columns, theirs.columns)
    np.testing.assert_equal(held.lookup("words", np.arange(40)), stored.lookup("words", np.arange(40)))
    crops = (read_crops(None, part, numbers[:1], np.array([[0, 0, 40, 40]]), 40, True) for part in (stored, held))
    np.testing.assert_array_equal(*(crop.pixels for (crop,) in crops))
    assert list(view_of([held], snapshot).entries()) == list(snapshot.entries())
