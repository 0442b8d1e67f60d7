"""Many searches of one index: which object appears where, and for how long."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import partial
from inspect import signature
from itertools import chain
from threading import Event
from typing import Any

from ..base.arguments import at_least_one, checked_confidence, thread_count
from ..base.cores import usable_cores
from ..base.display import Drawn
from ..base.errors import InputError, PictureError, QueryError, ShardError
from ..base.results import Hit, Progress, ProgressCallback, Record, SearchResult, Skipped, Stored, records_of
from ..base.screen_time import appearance_count, by_video, seconds_shown
from ..base.totals import Totals, totals_of
from ..input.metadata import key_text
from ..input.working_pixels import Picture
from ..search import holdings, questions
from ..search.filters import filter_of
from ..search.members import Members
from ..search.names import check_available, checked_names
from ..search.queries import Examples
from .breakdown import Keys, broken_down, columns_for
from .index import Index
from .named_examples import Label, Labelled, icon_of, label_text, loaded, named_examples, reason_of
from .reader import Reader
from .shards import Shards

# About what the presets verify in any case, so a smaller start would save nothing.
_FIRST_TOP = 160
_WIDENING = 4
_MOST_GUESSES = 8

Search = Callable[[Sequence[Any]], SearchResult]


@dataclass(frozen=True)
class Finding(Drawn):
    """Where one object appears."""

    examples: list[Label]
    hits: list[Hit]
    """Matches only, best first."""
    complete: bool
    """False if `top` left some out."""
    _icon: Picture | None = field(default=None, repr=False, compare=False)
    guesses: list[Hit] = field(default_factory=list)
    """The surest of the hits that are no matches, for review. They count for nothing."""

    @property
    def totals(self) -> Totals:
        return totals_of(self.hits)

    @property
    def seconds(self) -> float:
        """On screen in all videos together. Overlaps count once."""
        return seconds_shown(self.hits)

    def to_json(self) -> dict[str, Any]:
        return {
            "examples": list(map(label_text, self.examples)),
            "complete": self.complete,
            **asdict(self.totals),
            "videos": [
                {"video": video, "appearances": appearance_count(hits), "seconds": seconds_shown(hits)}
                for video, hits in by_video(self.hits).items()
            ],
            "hits": [hit.to_json() for hit in self.hits],
            "guesses": [hit.to_json() for hit in self.guesses],
        }


@dataclass(frozen=True)
class BatchReport(Drawn):
    queries: dict[str, Finding]
    """By name."""
    skipped: list[Skipped]
    searched: int | None = None
    """How many pictures and frames were searched."""
    min_confidence: float | None = None
    """The threshold for a match, if one was given."""
    durations: Mapping[str, float] = field(default_factory=dict)
    """In seconds, of each video in which something was found."""
    _metadata_keys: Sequence[str] = field(default=(), repr=False, compare=False)

    @property
    def hits(self) -> dict[str, list[Hit]]:
        """As `to_csv` and `to_coco` take them."""
        return {name: finding.hits for name, finding in self.queries.items()}

    def to_records(self) -> list[Record]:
        """A flat dict for each hit of each query, with the columns of the CSV export."""
        return list(records_of(self.hits))

    def totals(self, by: Keys = None) -> list[Record]:
        """A flat dict of totals for each query, or for each query and each value of the keys `by`.

        A key is one of the metadata, or `folder`, `file`, `taken` or `added`.
        """
        columns, records = self._columns(by), []
        for name, finding in self.queries.items():
            for values, own in (broken_down(finding.hits, columns) if columns else {(): finding.totals}).items():
                figures = {"query": name, **asdict(own), "complete": finding.complete}
                records.append(figures | dict(zip(columns, values, strict=True)))
        return records

    def to_json(self, by: Keys = None) -> dict[str, Any]:
        return {
            "queries": [{"name": name, **finding.to_json()} for name, finding in self.queries.items()],
            "skipped": list(map(asdict, self.skipped)),
            **({} if self.searched is None else {"searched": self.searched}),
            **({"by": self.totals(by)} if by else {}),
        }

    def _columns(self, by: Keys) -> list[str]:
        in_hits = {key for hits in self.hits.values() for hit in hits for key in hit.metadata}
        return columns_for(by, {*self._metadata_keys, *map(key_text, in_hits)})


def best_guesses(hits: Iterable[Hit]) -> list[Hit]:
    """The surest first."""
    return sorted((hit for hit in hits if not hit.match), key=lambda hit: -hit.confidence)[:_MOST_GUESSES]


def search_batch(
    index: Index | Shards,
    queries: Examples | Mapping[str, Examples],
    *,
    top: int | None = None,
    limit: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> BatchReport:
    """Every match of each query, or its best `top`. Examples that cannot be used are listed in the report.

    `queries` maps names to the examples of each object, in any form that a search takes. Or it is a list of examples,
    each of which is a query. Or it is a folder, in which each picture is a query and each subfolder holds the examples
    of one. `options` go to `Index.search`, but `instances` is all by default.

    `limit` is the most hits of a query too. Unlike a large `top`, it costs no time if few pictures match.
    """
    top = None if top is None else at_least_one("top", top)
    limit = None if limit is None else at_least_one("limit", limit)
    if not isinstance(index, Index | Shards):
        raise InputError(f"A batch searches an open Index or Shards, not {type(index).__name__}.")
    if unknown := sorted(options.keys() - (signature(Reader.search).parameters.keys() - {"self", "query"})):
        raise InputError(f"A search has no option '{unknown[0]}'.")
    checked_confidence(options.get("min_confidence"))
    options.setdefault("instances", None)
    # Every query needs them whole.
    options = {key: list(value) if isinstance(value, Iterator) else value for key, value in options.items()}
    if options.get("negatives") is not None:
        options["negatives"] = loaded(options["negatives"])
    named, skipped = named_examples(queries, index._pipeline.sources)
    is_over = Event()

    def stop_if_over(_: Progress) -> None:
        if is_over.is_set():
            raise CancelledError

    search: Search = partial(search_all, index, limit=limit, progress=stop_if_over, **options)
    if top:
        search = partial(index.search, top=min(top, limit or top), progress=stop_if_over, **options)
    tell = progress or (lambda _: None)
    findings = {}
    pool = ThreadPoolExecutor(thread_count(threads) or usable_cores())
    try:
        running = {name: pool.submit(_find, index, str(name), each, search) for name, each in named.items()}
        for done, (name, future) in enumerate(running.items()):
            tell(Progress("Searching", done, len(running)))
            finding, unusable = future.result()
            skipped += unusable
            if finding:
                findings[name] = finding
        tell(Progress("Searching", len(running), len(running)))
    finally:
        is_over.set()
        pool.shutdown(cancel_futures=True)
    return report_on(index, findings, sorted(skipped, key=lambda each: each.path), options)


def report_on(
    index: Index | Shards, findings: dict[str, Finding], skipped: list[Skipped], options: Mapping[str, Any]
) -> BatchReport:
    """With what only the index knows. `options` are those of the searches."""
    wanted, ids = filter_of(options.get("where")), None if options.get("ids") is None else checked_names(options["ids"])
    files = sorted({hit.file for finding in findings.values() for hit in finding.hits if hit.video and hit.file})

    def read(members: Members) -> list[questions.Tally]:
        return list(members.ask_all(questions.tally, wanted, holdings.facts_for(members, wanted), ids, files).values())

    tallies = index._reading(read)
    durations = {video: seconds for own in tallies for video, seconds in own.durations.items()}
    searched, keys = sum(own.searched for own in tallies), sorted({key for own in tallies for key in own.metadata_keys})
    return BatchReport(findings, skipped, searched, options.get("min_confidence"), durations, keys)


def search_all(
    index: Index | Shards, examples: Sequence[Any], limit: int | None = None, least: int = 0, **options: Any
) -> SearchResult:
    """Every match, and then guesses. A search verifies at least `top` pictures, so asking for all at once is slow."""
    count = max(_FIRST_TOP, least)
    quick = options.pop("quick", False)
    while True:
        is_last = limit is not None and count >= limit
        hits = index.search(
            examples, top=min(count, limit or count), quick=quick or (False if is_last else "if_cut"), **options
        )
        if hits.complete or hits.missing or len(hits) < count or count == limit or not hits[-1].match:
            return hits
        count *= _WIDENING


def _find(
    index: Index | Shards, name: str, examples: list[Labelled], search: Search
) -> tuple[Finding | None, list[Skipped]]:
    if not examples:
        return None, [Skipped(name, "it has no example")]
    try:
        return _finding(index, examples, search), []
    except (PictureError, QueryError) as error:
        if len(examples) == 1:
            return None, [Skipped(label_text(examples[0].label), reason_of(error))]
        # One bad example should not cost the query its others.
        faults = [_find(index, name, [example], search)[1] for example in examples]
        if not any(faults):
            return None, [Skipped(name, reason_of(error))]
    rest = [example for example, fault in zip(examples, faults, strict=True) if not fault]
    finding, more = _find(index, name, rest, search) if rest else (None, [])
    return finding, [*chain.from_iterable(faults), *more]


def _finding(index: Index | Shards, examples: list[Labelled], search: Search) -> Finding:
    for label, _ in examples:
        if isinstance(label, Stored) and not holdings.look_up(members := index._members(), label):
            check_available(members.missing, [label.id])
            raise PictureError(label.id, "the index has no picture with this id")
    given = [example.given for example in examples]
    hits = search(given)
    if hits.missing:
        raise ShardError(hits.missing[0], "did not answer, and a report cannot be marked as partial")
    read = index._read_stored if isinstance(given[0][0], Stored) else index._pipeline.sources.read
    labels, matches = [example.label for example in examples], [hit for hit in hits if hit.match]
    return Finding(labels, matches, hits.complete, icon_of(examples[0], read), best_guesses(hits))
