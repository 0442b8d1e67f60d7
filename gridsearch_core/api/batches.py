"""Many searches of one index: which object appears where, and for how long."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..base.arguments import PathSource, at_least_one, thread_count
from ..base.cores import usable_cores
from ..base.errors import InputError, PictureError, QueryError, ShardError
from ..base.results import Hit, Progress, ProgressCallback, Skipped
from ..base.screen_time import by_video, pictures_matched, seconds_shown
from ..base.spelling import on_disk
from ..input.files import find_files, is_hidden
from .index import Index
from .shards import Shards

# About what the presets verify in any case, so a smaller start would save nothing.
_FIRST_TOP = 160
_WIDENING = 4


@dataclass(frozen=True)
class Finding:
    """Where one object appears."""

    examples: list[Path]
    hits: list[Hit]
    """Matches only, best first."""
    complete: bool
    """False if `top` left some out."""

    @property
    def seconds(self) -> float:
        """On screen in all videos together. Overlaps count once."""
        return seconds_shown(self.hits)

    def to_json(self) -> dict[str, Any]:
        return {
            "examples": list(map(str, self.examples)),
            "complete": self.complete,
            "pictures": pictures_matched(self.hits),
            "seconds": self.seconds,
            "videos": [
                {"video": video, "appearances": len(hits), "seconds": seconds_shown(hits)}
                for video, hits in by_video(self.hits).items()
            ],
            "hits": [hit.to_json() for hit in self.hits],
        }


@dataclass(frozen=True)
class BatchReport:
    queries: dict[str, Finding]
    """By name."""
    skipped: list[Skipped]

    @property
    def hits(self) -> dict[str, list[Hit]]:
        """As `to_csv` and `to_coco` take them."""
        return {name: finding.hits for name, finding in self.queries.items()}

    def to_json(self) -> dict[str, Any]:
        return {
            "queries": [{"name": name, **finding.to_json()} for name, finding in self.queries.items()],
            "skipped": list(map(asdict, self.skipped)),
        }


def search_batch(
    index: Index | Shards,
    queries: PathSource | Mapping[str, Sequence[PathSource]],
    *,
    top: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> BatchReport:
    """Every match of each query, or its best `top`. Files that cannot be searched for are listed in the report.

    `queries` maps names to the files that show each object. Or it is a folder, in which each picture is a query and
    each subfolder holds the examples of one. `options` go to `Index.search`.
    """
    top = None if top is None else at_least_one("top", top)
    named, skipped = (
        (queries, [])
        if isinstance(queries, Mapping)
        else _read_folder(Path(queries), index._pipeline.sources.suffixes(of_queries=True))
    )
    tell = progress or (lambda _: None)
    findings = {}
    pool = ThreadPoolExecutor(thread_count(threads) or usable_cores())
    try:
        running = {name: pool.submit(_find, index, name, files, top, options) for name, files in named.items()}
        for done, (name, future) in enumerate(running.items()):
            tell(Progress("Searching", done, len(running)))
            finding, unusable = future.result()
            skipped += unusable
            if finding:
                findings[name] = finding
        tell(Progress("Searching", len(running), len(running)))
    finally:
        pool.shutdown(cancel_futures=True)
    return BatchReport(findings, sorted(skipped, key=lambda each: each.path))


def _read_folder(folder: Path, others: frozenset[str]) -> tuple[dict[str, list[Path]], list[Skipped]]:
    found = find_files(folder, others=others)
    if not found.folders:
        raise InputError(f"{folder} is not a folder of queries.")
    pictures, skipped = set(found.files), list(found.skipped)
    examples: dict[Path, list[Path]] = {}
    # `found` has followed the links, but a query is named after its own entry in the folder.
    visible = (path for path in found.folders[0].glob("*") if not is_hidden(path.name))
    for entry in sorted(visible, key=lambda path: (path.name.casefold(), path.name)):
        if not entry.is_dir():
            examples[entry] = [entry] if Path(os.path.realpath(entry)) in pictures else []
        elif not found.folders[0].is_relative_to(entry.resolve()):
            inside = find_files(entry, others=others)
            examples[entry] = [Path(str(path)) for path in inside.files if path in pictures]
            if not inside.skipped and not any(entry.iterdir()):
                skipped.append(Skipped(str(entry), "the folder is empty"))
    stems = {entry: entry.name if entry.is_dir() else entry.stem for entry, files in examples.items() if files}
    uses = Counter(name for entry, stem in stems.items() for name in {stem, entry.name})
    return {stem if uses[stem] == 1 else entry.name: examples[entry] for entry, stem in stems.items()}, skipped


def _find(
    index: Index | Shards, name: str, files: Sequence[PathSource], top: int | None, options: Mapping[str, Any]
) -> tuple[Finding | None, list[Skipped]]:
    examples = [on_disk(Path(file)) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    if not examples:
        return None, [Skipped(name, "it has no example")]
    try:
        return _finding(index, examples, top, options), []
    except (PictureError, QueryError) as error:
        if len(examples) == 1:
            return None, [Skipped(str(examples[0]), _reason(error))]
        # One bad example should not cost the query its others.
        skipped = [each for path in examples for each in _find(index, name, [path], 1, options)[1]]
        if not skipped:
            return None, [Skipped(name, _reason(error))]
    rest = [path for path in examples if all(str(path) != each.path for each in skipped)]
    finding, more = _find(index, name, rest, top, options) if rest else (None, [])
    return finding, skipped + more


def _finding(index: Index | Shards, examples: list[Path], top: int | None, options: Mapping[str, Any]) -> Finding:
    # A search verifies at least `top` pictures, so asking for all at once would be slow.
    count = top or _FIRST_TOP
    while True:
        hits = index.search(examples, top=count, **options)
        if hits.missing:
            raise ShardError(hits.missing[0], "did not answer, and a report cannot be marked as partial")
        if top or hits.complete:
            return Finding(examples, [hit for hit in hits if hit.match], hits.complete)
        count *= _WIDENING


def _reason(error: InputError) -> str:
    """The cause, without the file's name before it."""
    return error.reason if isinstance(error, PictureError) else str(error).rpartition(": ")[2].removesuffix(".")
