"""Many searches of one index: which object appears where, and for how long."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from inspect import signature
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

from PIL import Image

from ..base.arguments import at_least_one, name_of, thread_count
from ..base.cores import usable_cores
from ..base.display import Drawn
from ..base.errors import InputError, PictureError, QueryError, ShardError
from ..base.results import Hit, Progress, ProgressCallback, Record, Skipped, Stored, records_of
from ..base.screen_time import by_video, pictures_matched, seconds_shown
from ..input.decoder import PictureSource
from ..input.files import find_files, is_hidden
from ..input.pictures import read_picture
from ..input.working_pixels import Picture, object_box
from ..search.names import find
from ..search.queries import Examples, Given, listed_examples, split_examples
from .index import Index
from .reader import Reader
from .shards import Shards

# About what the presets verify in any case, so a smaller start would save nothing.
_FIRST_TOP = 160
_WIDENING = 4
ICON_SIDE = 128

Label = Path | Stored | str
"""Stands for an example in a report, which keeps no picture that was given in memory."""


class _Example(NamedTuple):
    label: Label
    given: Given


@dataclass(frozen=True)
class Finding(Drawn):
    """Where one object appears."""

    examples: list[Label]
    hits: list[Hit]
    """Matches only, best first."""
    complete: bool
    """False if `top` left some out."""
    _icon: Picture | None = field(default=None, repr=False, compare=False)

    @property
    def seconds(self) -> float:
        """On screen in all videos together. Overlaps count once."""
        return seconds_shown(self.hits)

    def to_json(self) -> dict[str, Any]:
        return {
            "examples": list(map(_text, self.examples)),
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
class BatchReport(Drawn):
    queries: dict[str, Finding]
    """By name."""
    skipped: list[Skipped]

    @property
    def hits(self) -> dict[str, list[Hit]]:
        """As `to_csv` and `to_coco` take them."""
        return {name: finding.hits for name, finding in self.queries.items()}

    def to_records(self) -> list[Record]:
        """A flat dict for each hit of each query, with the columns of the CSV export."""
        return list(records_of(self.hits))

    def to_json(self) -> dict[str, Any]:
        return {
            "queries": [{"name": name, **finding.to_json()} for name, finding in self.queries.items()],
            "skipped": list(map(asdict, self.skipped)),
        }


def search_batch(
    index: Index | Shards,
    queries: Examples | Mapping[str, Examples],
    *,
    top: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> BatchReport:
    """Every match of each query, or its best `top`. Examples that cannot be used are listed in the report.

    `queries` maps names to the examples of each object, in any form that a search takes. Or it is a list of examples,
    each of which is a query. Or it is a folder, in which each picture is a query and each subfolder holds the examples
    of one. `options` go to `Index.search`.
    """
    top = None if top is None else at_least_one("top", top)
    if not isinstance(index, Index | Shards):
        raise InputError(f"A batch searches an open Index or Shards, not {type(index).__name__}.")
    if unknown := sorted(options.keys() - (signature(Reader.search).parameters.keys() - {"self", "query"})):
        raise InputError(f"A search has no option '{unknown[0]}'.")
    # Every query needs them whole.
    options = {key: list(value) if isinstance(value, Iterator) else value for key, value in options.items()}
    if options.get("negatives") is not None:
        options["negatives"] = _loaded(options["negatives"])
    given: Mapping[str, Any]
    if isinstance(queries, str | os.PathLike):
        given, skipped = _read_folder(Path(queries), index._pipeline.sources.suffixes(of_queries=True))
    else:
        given, skipped = queries if isinstance(queries, Mapping) else _by_name(queries), []
    named = {name: _examples(name, examples) for name, examples in given.items()}
    tell = progress or (lambda _: None)
    findings = {}
    pool = ThreadPoolExecutor(thread_count(threads) or usable_cores())
    try:
        running = {name: pool.submit(_find, index, str(name), each, top, options) for name, each in named.items()}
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


def _by_name(queries: object) -> dict[str, Any]:
    """Each example is a query, named after its file or id, or else its number."""
    examples = listed_examples(queries)
    names = []
    for number, example in enumerate(examples, 1):
        source = next(iter(split_examples(example)), (None,))[0]
        names.append(source.id if isinstance(source, Stored) else Path(name_of(source, f"query {number}")).stem)
    uses = Counter(names)
    names = [name if uses[name] == 1 else f"{name} #{number}" for number, name in enumerate(names, 1)]
    return dict(zip(names, examples, strict=True))


def _examples(name: str, given: Examples) -> list[_Example]:
    examples = []
    for number, (source, box) in enumerate((pair for one in listed_examples(given) for pair in _loaded(one)), 1):
        label = Path(source) if isinstance(source, str | os.PathLike) else f"{name}, example {number}"
        examples.append(_Example(source if isinstance(source, Stored) else label, (source, box)))
    return examples


def _loaded(given: Examples) -> list[Given]:
    """Pillow reads an image and its tags on first use, which two threads must not do at once."""
    examples = split_examples(given)
    for source, _ in examples:
        if isinstance(source, Image.Image):
            with suppress(PictureError):  # the search reports it
                read_picture(source, longest=(1, ICON_SIDE))
    return examples


def _find(
    index: Index | Shards, name: str, examples: list[_Example], top: int | None, options: Mapping[str, Any]
) -> tuple[Finding | None, list[Skipped]]:
    if not examples:
        return None, [Skipped(name, "it has no example")]
    try:
        return _finding(index, examples, top, options), []
    except (PictureError, QueryError) as error:
        if len(examples) == 1:
            return None, [Skipped(_text(examples[0].label), _reason(error))]
        # One bad example should not cost the query its others.
        faults = [_find(index, name, [example], 1, options)[1] for example in examples]
        if not any(faults):
            return None, [Skipped(name, _reason(error))]
    rest = [example for example, fault in zip(examples, faults, strict=True) if not fault]
    finding, more = _find(index, name, rest, top, options) if rest else (None, [])
    return finding, [*chain.from_iterable(faults), *more]


def _icon(index: Index | Shards, example: _Example) -> Picture | None:
    """Read now, since a file or an array may change before the report is drawn. None for a packet."""
    source, box = example.given
    read = index._read_stored if isinstance(source, Stored) else index._pipeline.sources.read
    with suppress(PictureError):
        return read(cast(PictureSource, source), longest=(1, ICON_SIDE), box=object_box(source, box))
    return None


def _text(label: Label) -> str:
    return label.id if isinstance(label, Stored) else str(label)


def _finding(index: Index | Shards, examples: list[_Example], top: int | None, options: Mapping[str, Any]) -> Finding:
    for label, _ in examples:
        if isinstance(label, Stored) and not find(index._latest().snapshot, label):
            raise PictureError(label.id, "the index has no picture with this id")
    # A search verifies at least `top` pictures, so asking for all at once would be slow.
    count = top or _FIRST_TOP
    while True:
        hits = index.search([example.given for example in examples], top=count, **options)
        if hits.missing:
            raise ShardError(hits.missing[0], "did not answer, and a report cannot be marked as partial")
        if top or hits.complete:
            labels, matches = [example.label for example in examples], [hit for hit in hits if hit.match]
            return Finding(labels, matches, hits.complete, _icon(index, examples[0]))
        count *= _WIDENING


def _reason(error: InputError) -> str:
    """The cause, without the file's name before it."""
    return error.reason if isinstance(error, PictureError) else str(error).rpartition(": ")[2].removesuffix(".")
