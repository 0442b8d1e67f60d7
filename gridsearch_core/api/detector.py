"""Which known objects are in a picture, with no index of the pictures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path
from threading import Lock
from typing import Any

import platformdirs

from ..base.arguments import (
    FRAME_EVERY,
    ConfigSource,
    PathSource,
    at_least_one,
    checked_confidence,
    checked_interval,
    name_of,
    resolved,
    thread_count,
)
from ..base.errors import ConfigError, InputError, PictureError, QueryError
from ..base.results import Box, Detection, Progress, ProgressCallback, Skipped
from ..detection.cache import Cache
from ..detection.examples import Known, Preparer, pipeline_key
from ..detection.naming import Naming
from ..detection.pictures import in_files, in_memory, is_path, without_features
from ..detection.vocabulary import generic_vocabulary
from ..indexing.workers import Workers
from ..input.decoder import PictureSource
from ..input.files import find_files
from ..input.working_pixels import Picture
from ..pipeline.config import load_pipeline
from ..pipeline.precomputed import precomputed_in
from ..pipeline.registry import Registry
from ..pipeline.sources import Sources
from ..plugin import Candidate
from ..search.appearances import appearances
from ..search.catalogue import in_file_order
from ..search.queries import Examples, is_single
from ..search.stored_pictures import read_stored
from ..store.in_memory import MemorySegment
from ..store.records import Record
from ..store.trained import models_in
from .batches import BatchReport, Finding
from .named_examples import Labelled, icon_of, label_text, named_examples, reason_of

Objects = Examples | Mapping[str, Examples]


class Detections(list[Detection]):
    """Picture by picture, and in each the surest first. A video gives the best frame of each appearance."""

    def __init__(
        self,
        found: Iterable[Detection],
        skipped: list[Skipped],
        pictures: int,
        examples: Mapping[str, Sequence[Labelled]],
        records: Mapping[str, Record],
        sources: Sources,
    ) -> None:
        super().__init__(found)
        self.skipped = skipped
        self.pictures = pictures
        """How many were looked at, pages and frames included."""
        self._examples, self._records, self._sources = examples, records, sources

    def by_object(self) -> BatchReport:
        """As a batch of searches would give them, with the objects that were not found too."""
        hits = defaultdict(list)
        for found in sorted(self, key=lambda found: -found.confidence):
            hits[found.name].append(found)
        findings = {
            name: Finding([one.label for one in own], [*hits[name]], True, icon_of(own[0], self._sources.read))
            for name, own in self._examples.items()
        }
        return BatchReport(findings, self.skipped)

    def preview(self, picture_id: str, longest: int = 640, box: Box | None = None) -> Picture:
        """A picture in which something was found, or a box in it. A file is read again, unless it has changed."""
        if picture_id not in self._records:
            raise InputError(f"Nothing was found in a picture with the id {picture_id!r}.")
        segment = MemorySegment([self._records[picture_id]])
        return read_stored(self._sources, segment, 0, (1, at_least_one("longest", longest)), box)

    def to_json(self) -> dict[str, Any]:
        found, skipped = [one.to_json() for one in self], list(map(asdict, self.skipped))
        return {"found": found, "pictures": self.pictures, "skipped": skipped}


class Detector:
    """Names and boxes known objects in any picture. Threads can share it."""

    def __init__(
        self,
        objects: Objects,
        config: ConfigSource | None = None,
        *,
        mirror: bool = False,
        cache: PathSource | bool = True,
        plugins: Iterable[object] = (),
        threads: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> None:
        """`objects` are as the queries of `search_batch`: a folder, or a mapping from names to examples.

        Examples that are files are prepared once, and kept in the folder `cache`: by default the user's cache folder,
        and with False nowhere. `mirror` also finds mirror images.
        """
        self._pipeline = pipeline = load_pipeline("default" if config is None else config, Registry(plugins))
        if precomputed_in(pipeline):
            raise ConfigError("A detector extracts the features itself, so it cannot use precomputed ones.")
        self._mirror, self._threads, self._changing = mirror, thread_count(threads), Lock()
        named, skipped = named_examples(objects, pipeline.sources, joins=True)
        store = Cache(_cache_folder(cache))
        with Workers(self._threads) as workers:
            trained, _ = store.fetch(pipeline_key(pipeline), partial(generic_vocabulary, pipeline, workers))
        self._models = models_in(trained)
        self._preparer = Preparer(pipeline, self._models, store)
        usable, unusable = self._prepared(named, progress or (lambda _: None))
        self.skipped = sorted([*skipped, *unusable], key=lambda one: one.path)
        """The examples that cannot be used."""
        if not usable and (self.skipped or is_path(objects)):
            causes = "".join(f" {one.path}: {one.reason}." for one in self.skipped[:3])
            raise InputError(f"There is no object to look for in {name_of(objects, 'the examples')}.{causes}")
        self._use(usable)

    @property
    def names(self) -> list[str]:
        return list(self._state[0])

    def add(self, name: str, examples: Examples) -> None:
        """Look for one more object, or for a known one by these examples instead. It changes no file."""
        usable, unusable = self._prepared(named_examples({name: examples}, self._pipeline.sources)[0], lambda _: None)
        if unusable:
            raise QueryError(f"Cannot look for {unusable[0].path}: {unusable[0].reason}.")
        with self._changing:
            self._use(self._state[0] | usable)

    def remove(self, name: str) -> None:
        with self._changing:
            if name not in self._state[0]:
                raise InputError(f"The detector knows no object named {name!r}.")
            self._use({other: own for other, own in self._state[0].items() if other != name})

    def detect(
        self,
        pictures: PictureSource | Iterable[PictureSource],
        *,
        min_confidence: float | None = None,
        frame_every: float = FRAME_EVERY,
        progress: ProgressCallback | None = None,
    ) -> Detections:
        """Every match in a picture, a file of any kind that can be indexed, a folder, or several of those.

        With `min_confidence`, it is every hit that is at least so sure. A single picture or file that cannot be read
        raises PictureError, and among several it is listed in `skipped`.
        """
        least, every = checked_confidence(min_confidence), checked_interval("frame_every", frame_every)
        pipeline, (objects, naming) = self._pipeline, self._state
        given: Any = [pictures] if is_single(pictures) else pictures
        paths: list[Any] = []
        skipped, folders = list[Skipped](), list[object]()

        def from_memory() -> Iterator[Record | Skipped]:
            """On the caller's thread, since the caller may reuse a buffer."""
            for number, source in enumerate(given, 1):
                if is_path(source):
                    paths.append(source)
                else:
                    yield in_memory(pipeline, f"picture {number}", source)

        def from_files(workers: Workers) -> Iterator[Record | Skipped]:
            found = find_files(paths, others=pipeline.sources.suffixes())
            folders.extend([*found.folders, *found.prefixes])
            yield from found.skipped
            yield from in_files(pipeline, workers, found.files, every, progress or (lambda _: None))

        def look(one: Record | Skipped) -> Skipped | tuple[Record, list[Detection]]:
            if isinstance(one, Skipped):
                return one
            hits = [hit for hit in naming(one) if (hit.match if least is None else hit.confidence >= least)]
            return without_features(one), hits

        seen, counts = list[tuple[Record, list[Detection]]](), defaultdict[str, int](int)
        with Workers(self._threads) as workers:
            for outcome in workers.map(look, chain(from_memory(), from_files(workers)), bulky=True):
                if isinstance(outcome, Skipped):
                    skipped.append(outcome)
                    counts.pop(outcome.path, None)
                else:
                    counts[outcome[0].entry.holder] += 1
                    seen += [outcome] * bool(outcome[1])
        if is_single(pictures) and skipped and not (counts or folders):
            raise PictureError(skipped[0].path, skipped[0].reason)
        seen = [one for one in seen if one[0].entry.holder in counts]
        # Pictures from memory keep their order, and come first.
        seen.sort(key=lambda one: in_file_order(e.id, len(e.place)) if (e := one[0].entry).file else ())
        examples = {name: [example for example, _ in own] for name, own in objects.items()}
        records, skipped = {record.entry.id: record for record, _ in seen}, sorted(skipped, key=lambda one: one.path)
        return Detections(_joined(seen), skipped, sum(counts.values()), examples, records, pipeline.sources)

    def _prepared(
        self, named: Mapping[str, Sequence[Labelled]], progress: ProgressCallback
    ) -> tuple[dict[str, list[tuple[Labelled, list[Known]]]], list[Skipped]]:
        def prepare(job: tuple[str, int, Labelled]) -> list[Known] | Skipped:
            name, number, example = job
            try:
                flips = (False, True) if self._mirror else (False,)
                return [self._preparer.known(name, number, example.given, flip) for flip in flips]
            except (PictureError, QueryError) as error:
                return Skipped(label_text(example.label), reason_of(error))

        if wrong := [name for name in named if not (isinstance(name, str) and name)]:
            raise InputError(f"An object's name must be a string that is not empty, not {wrong[0]!r:.80}.")
        jobs = [(name, number, example) for name, own in named.items() for number, example in enumerate(own)]
        usable, skipped = defaultdict(list), [Skipped(name, "it has no example") for name in named if not named[name]]
        with Workers(self._threads) as workers:
            for done, ((name, _, example), known) in enumerate(zip(jobs, workers.map(prepare, jobs), strict=True), 1):
                if isinstance(known, Skipped):
                    skipped.append(known)
                else:
                    usable[name].append((example, known))
                progress(Progress("preparing the objects", done, len(jobs)))
        return dict(usable), skipped

    def _use(self, objects: dict[str, list[tuple[Labelled, list[Known]]]]) -> None:
        """In one assignment, so that a detection on another thread sees the old objects or the new."""
        known = [one for own in objects.values() for _, views in own for one in views]
        self._state = objects, Naming(self._pipeline, self._models, known)


def _cache_folder(cache: PathSource | bool) -> Path | None:
    if isinstance(cache, bool):
        return platformdirs.user_cache_path("gridsearch", appauthor=False) if cache else None
    return resolved(cache)


def _joined(seen: Sequence[tuple[Record, list[Detection]]]) -> list[Detection]:
    """With one frame for each appearance of an object."""
    ranked = defaultdict(list)
    for number, (_, hits) in enumerate(seen):
        for hit in hits:
            ranked[hit.name].append(Candidate(number, hit.score, hit.box, hit.confidence, hit.match))
    spans = {
        name: appearances(sorted(own, key=lambda one: (not one.match, -one.score)), lambda n: seen[n][0].entry)
        for name, own in ranked.items()
    }
    return [
        replace(hit, start=span[0], end=span[1]) if (span := spans[hit.name][number]) else hit
        for number, (_, hits) in enumerate(seen)
        for hit in hits
        if number in spans[hit.name]
    ]
