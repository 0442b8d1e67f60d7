"""What a search reads from the disk, against the bytes of its posting lists, as medians over the queries.

Nothing cached    The index is dropped from the page cache and opened anew before each search.
Vocabulary cached The index stays open, and its segments and pixels are dropped before each search.
A quarter cached  An imitation of a memory cap, which needs no privileges. Before a search, the segments and pixels are
                  dropped if the process has read a quarter of the index, vocabulary included, since the last time. A
                  real cap would keep more between searches, but would also act within one.

Seconds are the clock's, and say as much about the disk as about the search.
"""

import argparse
import ctypes
import mmap
import os
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from time import perf_counter
from unittest.mock import patch

from common import Row, in_child, load, report
from simulation import parser_with_sizes, showing_distractors, simulated

from gridsearch_core import Index
from gridsearch_core.plugin import Array, Field, PostingLists


def bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split("read_bytes:")[1].split()[0])


def drop(files: Iterable[Path]) -> None:
    """From the page cache, which keeps any page that is mapped."""
    for path in files:
        for line in Path("/proc/self/maps").read_text().splitlines():
            if line.endswith(str(path)):
                start, stop = (int(address, 16) for address in line.split()[0].split("-"))
                ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(stop - start), mmap.MADV_DONTNEED)
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(args: argparse.Namespace, path: Path) -> list[Row]:
    dataset, listed, stored_lists = load(args, args.set), [0], Field.lists
    vocabulary, segments = list(path.glob("*.vocabulary")), list(path.glob("*.segment"))
    rest, size = [*segments, *path.glob("*.blobs")], sum(file.stat().st_size for file in vocabulary + segments)

    def lists(field: Field, terms: Array, *more: object, **options: object) -> list[PostingLists]:
        for part in (found := stored_lists(field, terms, *more, **options)):
            listed[0] += int((part.stops - part.starts).sum()) * (part.postings[:1].nbytes + part.payload[:1].nbytes)
        return found

    def searches(cached: str, room: float, index: Index | None) -> Row:
        runs, held = [], size
        for query in dataset.queries:
            if held >= room:
                drop(rest + vocabulary if index is None else rest)
                held = sum(file.stat().st_size for file in vocabulary)
            listed[0], before, start = 0, bytes_read(), perf_counter()
            (Index.open(path) if index is None else index).search(dataset.folder / query.image, query.box)
            runs.append((read := bytes_read() - before, listed[0], perf_counter() - start))
            held += read
        read, own, seconds = map(median, zip(*runs, strict=True))
        figures = {"read MB": read / 1e6, "lists MB": own / 1e6, "x lists": read / own, "seconds": seconds}
        return {"index": path.name, "index MB": size / 1e6, "cached": cached, **figures}

    with showing_distractors(args), patch.object(Field, "lists", lists):
        with Index.open(path) as index:
            index.search(dataset.folder / dataset.queries[0].image, dataset.queries[0].box)  # loads the kernels
            rows = [searches("the vocabulary", 0, index), searches("a quarter", size / 4, index)]
        return [searches("nothing", 0, None), *rows]


def main() -> None:
    args = parser_with_sizes(__doc__, [100_000]).parse_args()
    paths = [simulated(args, pictures, args.features) for pictures in sorted(args.pictures)]
    rows = [row for path in paths for row in in_child(1, measure, args, path)[0]]
    report(args.work, f"uncached-{paths[-1].name}", rows)


if __name__ == "__main__":
    main()
