"""Estimates for a million and a hundred million pictures, from the tables of docs/reference/performance.md.

It measures nothing. It prints the table of docs/reference/capacity.md, which a test holds equal to it.
"""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

from gridsearch_core import check_config

PERFORMANCE = Path(__file__).parents[1] / "docs/reference/performance.md"
SIZES = {"1 million": 10**6, "100 million": 10**8}
SHARD = 10**6  # pictures
MEASURED_SHARDS = 4


def figure(page: str, row: str, column: str) -> float:
    """The number in the one cell that has this first cell in its row, and this heading."""
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        found += [cells[headings.index(column)] for cells in rows if cells[0] == row and column in headings]
    if len(found) != 1:
        raise SystemExit(f"The performance page has {len(found)} cells for '{row}' under '{column}', and needs one.")
    return float(found[0].split()[0].replace(",", ""))


def rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def size(count: float) -> str:
    length, unit = (1e12, "TB") if count >= 1e12 else (1e9, "GB") if count >= 1e8 else (1e6, "MB")
    return f"{rounded(count / length)} {unit}"


def duration(seconds: float) -> str:
    length, unit = (3600, "hours") if seconds >= 3600 else (60, "minutes") if seconds >= 60 else (1, "s")
    return f"{rounded(seconds / length)} {unit}"


def estimates(page: str) -> str:
    vocabulary = check_config("default")["index"]["features"]["sift"]["quantizer"]
    features = figure(page, "Features in a picture", "Amount")
    feature_bytes = figure(page, "Bytes a feature, without the vocabulary", "Amount")
    word_bytes = figure(page, "Bytes a word of the vocabulary", "Amount")
    build_ms = figure(page, "Indexing with `default`, vocabulary included", "ms a picture")
    driver_ms = figure(page, "Two Dask workers", "Driver's ms a picture")
    pixel_bytes = figure(page, "KB of stored pixels", "800x600") * 1e3
    traffic = figure(page, "Evenly", "MB, median") * 1e6
    searcher_ms = figure(page, "Evenly", "Searcher's ms") / MEASURED_SHARDS
    (few, few_ms), (many, many_ms) = (
        (figure(page, row, "Pictures"), figure(page, row, "ms")) for row in ("10,000, simulated", "100,000, simulated")
    )
    shard_ms = many_ms + (many_ms - few_ms) / (many - few) * (SHARD - many)

    rows: list[tuple[str, str, Callable[[int], str]]] = [
        (
            "Memory for the page cache, and as much disk",
            f"{features:,g} features of {feature_bytes:g} bytes",
            lambda n: size(n * features * feature_bytes),
        ),
        ("Disk for the stored pixels", f"Up to {pixel_bytes / 1e3:.0f} KB a picture", lambda n: size(n * pixel_bytes)),
        (
            "The vocabulary, in each index",
            f"{vocabulary['max_words']:,} words of {word_bytes:g} bytes",
            lambda _: size(vocabulary["max_words"] * word_bytes),
        ),
        ("Building, in time of one core", f"{build_ms:g} ms a picture", lambda n: duration(n * build_ms / 1e3)),
        (
            "The driver's part of that",
            f"{driver_ms:g} ms a picture, so it keeps {rounded(build_ms / driver_ms)} cores busy",
            lambda n: duration(n * driver_ms / 1e3),
        ),
        ("Shards", f"{SHARD:,} pictures each", lambda n: f"{n // SHARD}"),
        (
            "One search, on one core of each shard",
            f"{few_ms:g} ms at {few:,g} simulated pictures and {many_ms:g} ms at {many:,g}, in a straight line",
            lambda _: duration(shard_ms / 1e3),
        ),
        (
            "The same search, on the searcher",
            f"{rounded(searcher_ms)} ms for each shard",
            lambda n: duration(n / SHARD * searcher_ms / 1e3),
        ),
        ("Its traffic", f"{traffic / 1e6:g} MB for each shard", lambda n: size(n / SHARD * traffic)),
    ]
    lines = [["Cost", "Basis", *SIZES], *([name, basis, *map(at, SIZES.values())] for name, basis, at in rows)]
    head, *body = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([head, "|---" * len(lines[0]) + "|", *body])


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(estimates(PERFORMANCE.read_text("utf-8")))


if __name__ == "__main__":
    main()
