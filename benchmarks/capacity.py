"""Estimates for a million and a hundred million pictures, from the tables of docs/reference/performance.md.

It measures nothing. It prints the table of docs/reference/capacity.md, which a test holds equal to it.
"""

import argparse
import re
from collections.abc import Callable
from math import sqrt
from pathlib import Path

from gridsearch_core import check_config

PERFORMANCE = Path(__file__).parents[1] / "docs/reference/performance.md"
SIZES = {"1 million": 10**6, "100 million": 10**8}
POSTING_BYTES = 8  # what a shard's server sends for each: the posting and its distance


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
    return f"{rounded(count / 1e12)} TB" if count >= 1e12 else f"{rounded(count / 1e9)} GB"


def duration(seconds: float) -> str:
    length, unit = (3600, "hours") if seconds >= 3600 else (60, "minutes") if seconds >= 60 else (1, "s")
    return f"{rounded(seconds / length)} {unit}"


def estimates(page: str) -> str:
    default = check_config("default")
    vocabulary, query = default["index"]["features"]["sift"]["quantizer"], default["search"]["features"]["sift"]
    (expansion,) = (each for each in default["search"]["rerankers"] if each["use"] == "query_expansion")
    lists = (query["extractor"]["query_features"] + expansion["features"]) * query["quantizer"]["query_words"]

    features = figure(page, "Features in a picture", "Amount")
    feature_bytes = figure(page, "Bytes a feature, without the vocabulary", "Amount")
    word_bytes = figure(page, "Bytes a word of the vocabulary", "Amount")
    build_ms = figure(page, "Indexing with `default`, vocabulary included", "ms a picture")
    driver_ms = figure(page, "Two Dask workers", "Driver's ms a picture")
    traffic = figure(page, "Four servers", "MB a search") * 1e6
    real = figure(page, "`logos`", "Pictures")

    small, large = "10,000, simulated", "100,000, simulated"
    fewer, simulated = (figure(page, row, "Pictures") for row in (small, large))
    memory = (figure(page, large, "Private memory") - figure(page, small, "Private memory")) * 1e6 / (simulated - fewer)
    reading = figure(page, "From disk, at worst", "Seconds") / (figure(page, large, "Index") * 1e9)
    search_ms = figure(page, large, "ms")

    def disk(pictures: float) -> float:
        return pictures * features * feature_bytes

    def words(pictures: float) -> float:
        return float(min(pictures * features / vocabulary["features_per_word"], vocabulary["max_words"]))

    def postings_sent(pictures: float) -> float:
        return float(lists * POSTING_BYTES * pictures * features / words(pictures))

    rows: list[tuple[str, str, Callable[[int], str]]] = [
        ("Disk, and as much page cache", f"{features:,g} features of {feature_bytes:g} bytes", lambda n: size(disk(n))),
        (
            "The vocabulary, in each index",
            f"{word_bytes:g} bytes a word, for up to {vocabulary['max_words']:,} words",
            lambda n: size(words(n) * word_bytes),
        ),
        ("The searcher's own memory", f"{rounded(memory / 1e3)} KB a picture, simulated", lambda n: size(n * memory)),
        ("Building, in time of one core", f"{build_ms:g} ms a picture", lambda n: duration(n * build_ms / 1e3)),
        (
            "The driver's part of that",
            f"{driver_ms:g} ms a picture, so it keeps {rounded(build_ms / driver_ms)} cores busy",
            lambda n: duration(n * driver_ms / 1e3),
        ),
        (
            "Reading all of it from disk, shared among any servers",
            f"{rounded(reading * 1e9)} s a GB, simulated",
            lambda n: duration(disk(n) * reading),
        ),
        (
            "One search, on one core",
            f"{search_ms:g} ms at {simulated:,g} simulated pictures, growing with the square root",
            lambda n: duration(search_ms / 1e3 * sqrt(n / simulated)),
        ),
        (
            "Traffic of one search through servers",
            f"The postings of {lists:,} lists. The rest of {traffic / 1e6:g} MB grows with the square root.",
            lambda n: size(postings_sent(n) + (traffic - postings_sent(real)) * sqrt(n / real)),
        ),
    ]
    lines = [["Cost", "Basis", *SIZES], *([name, basis, *map(at, SIZES.values())] for name, basis, at in rows)]
    head, *body = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([head, "|---" * len(lines[0]) + "|", *body])


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(estimates(PERFORMANCE.read_text("utf-8")))


if __name__ == "__main__":
    main()
