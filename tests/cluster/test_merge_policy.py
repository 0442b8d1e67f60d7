from itertools import count

import pytest

from gridsearch_core.cluster.merge_policy import SizedSegment, merges_at_end, merges_midway
from gridsearch_core.store.files import StoredFile
from gridsearch_core.store.manifest import SegmentFiles
from gridsearch_core.store.writer import MAX_SEGMENT_BYTES, fits


@pytest.mark.parametrize("picture_bytes", [1_000, 50_000, 400_000])
def test_a_large_build_ends_in_few_segments_and_writes_each_picture_a_few_times(picture_bytes):
    names, parts, written = count(), {}, 0

    def write(pictures):
        nonlocal written
        arrays = StoredFile(name=f"{next(names):016x}.segment", size=pictures * picture_bytes, checksum="")
        assert fits(arrays.size, pictures)
        parts[arrays.name] = SizedSegment(SegmentFiles(arrays=arrays, blobs=None), pictures)
        written += pictures

    def merge(groups):
        for group in list(groups):
            write(sum(parts.pop(part.files.arrays.name).pictures for part in group))

    for _ in range(3000):
        write(32)
        merge(merges_midway(parts.values()))
    merge(merges_at_end(parts.values()))
    assert sum(part.pictures for part in parts.values()) == 96_000
    assert len(parts) <= 2 * max(96_000 * picture_bytes / MAX_SEGMENT_BYTES, 96_000 / 16_384) + 2
    assert written <= 5 * 96_000
