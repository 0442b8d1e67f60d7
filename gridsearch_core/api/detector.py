"""Which known objects are in a picture, with no index of the pictures."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import platformdirs

from ..base.arguments import (
    FRAME_EVERY,
    ConfigSource,
    PathSource,
    checked_confidence,
    checked_interval,
    name_of,
    resolved,
    thread_count,
)
from ..base.errors import ConfigError, InputError, PictureError, QueryError
from ..base.results import Progress, ProgressCallback, Skipped
from ..detection.cache import Cache
from ..detection.examples import Known, Preparer
from ..detection.naming import Naming
from ..detection.scan import Scan
from ..detection.vocabulary import vocabularies_for
from ..indexing.workers import Workers
from ..input.decoder import PictureSource
from ..input.metadata import MetadataSource, keys_in
from ..input.working_pixels import Picture
from ..pipeline.config import load_pipeline
from ..pipeline.precomputed import precomputed_in
from ..pipeline.registry import Registry
from ..search.queries import Examples, is_single
from .batches import BatchReport
from .detections import Detections
from .named_examples import Labelled, icon_of, label_text, named_examples, reason_of

Objects = Examples | Mapping[str, Examples]

CACHE_VARIABLE = "GRIDSEARCH_CACHE"


class _State(NamedTuple):
    """Replaced whole, so that a detection on another thread sees the old objects or the new."""

    examples: dict[str, list[Labelled]]
    """Only to show them by: one that was given in memory is held as its icon."""
    known: list[Known]
    naming: Naming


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

        Examples that are files are prepared once, and kept in the folder `cache`: by default GRIDSEARCH_CACHE or the
        user's cache folder, and with False nowhere. `mirror` also finds mirror images.
        """
        self._pipeline = pipeline = load_pipeline("default" if config is None else config, Registry(plugins))
        if precomputed_in(pipeline):
            raise ConfigError("A detector extracts the features itself, so it cannot use precomputed ones.")
        self._mirror, self._threads, self._changing = mirror, thread_count(threads), Lock()
        self._folder = path = resolved(objects) if isinstance(objects, str | os.PathLike) else None
        given: Any = [objects] if path and path.is_file() else objects
        named, skipped = named_examples(given, pipeline.sources, joins=True)
        tell = progress or (lambda _: None)
        tell(Progress("preparing the objects", 0, sum(map(len, named.values()))))
        store = Cache(_cache_folder(cache))
        self._vocabularies = vocabularies_for(pipeline, store, self._threads)
        self._preparer = Preparer(pipeline, self._vocabularies.fine, store)
        usable, known, unusable = self._prepared(named, tell)
        self.skipped = sorted([*skipped, *unusable], key=lambda one: one.path)
        """The examples that cannot be used."""
        if not usable and (self.skipped or path):
            causes = "".join(f" {one.path}: {one.reason}." for one in self.skipped[:3])
            raise InputError(f"There is no object to look for in {name_of(objects, 'the examples')}.{causes}")
        self._use(usable, known)

    @property
    def names(self) -> list[str]:
        return list(self._state.examples)

    def icon(self, name: str) -> Picture | None:
        """A small picture of an object's first example. None if its file has gone."""
        return icon_of(self._examples_of(name)[0], self._pipeline.sources.read)

    def add(self, name: str, examples: Examples) -> None:
        """Look for one more object, or for a known one by these examples instead. It changes no file."""
        _check_names([name])
        named, _ = named_examples({name: examples}, self._pipeline.sources)
        usable, known, unusable = self._prepared(named, lambda _: None)
        if unusable:
            raise QueryError(f"Cannot look for {unusable[0].path}: {unusable[0].reason}.")
        with self._changing:
            self._use(self._state.examples | usable, [one for one in self._state.known if one.name != name] + known)

    def remove(self, name: str) -> None:
        with self._changing:
            self._examples_of(name)
            others = {other: own for other, own in self._state.examples.items() if other != name}
            self._use(others, [one for one in self._state.known if one.name != name])

    def detect(
        self,
        pictures: PictureSource | Iterable[PictureSource],
        *,
        min_confidence: float | None = None,
        metadata: MetadataSource | None = None,
        frame_every: float = FRAME_EVERY,
        progress: ProgressCallback | None = None,
    ) -> Detections:
        """Every match in a picture, a file of any kind that can be indexed, a folder, or several of those.

        With `min_confidence`, a match is a hit that is at least so sure. A single picture or file that cannot be read
        raises PictureError, and among several it is listed in `skipped`.
        """
        least, every = checked_confidence(min_confidence), checked_interval("frame_every", frame_every)
        examples, _, naming = self._state

        scan = Scan(self._pipeline, naming, least, every, metadata, self._folder, progress or (lambda _: None))
        given: Any = [pictures] if is_single(pictures) else pictures
        with Workers(self._threads) as workers:
            found = scan(given, workers)
        if is_single(pictures) and scan.skipped and not (scan.counts or scan.has_folders):
            raise PictureError(scan.skipped[0].path, scan.skipped[0].reason)
        keys = () if metadata is None else keys_in(metadata)
        whole = BatchReport({}, [*self.skipped, *scan.skipped], scan.counts.total(), least, scan.durations, keys)
        return Detections(found, scan.skipped, whole, examples, self._pipeline.sources)

    def _examples_of(self, name: str) -> list[Labelled]:
        if not (isinstance(name, str) and (own := self._state.examples.get(name))):
            raise InputError(f"The detector knows no object named {name!r}.")
        return own

    def _prepared(
        self, named: Mapping[str, Sequence[Labelled]], progress: ProgressCallback
    ) -> tuple[dict[str, list[Labelled]], list[Known], list[Skipped]]:
        def prepare(job: tuple[str, int, Labelled]) -> tuple[Labelled, list[Known]] | Skipped:
            name, number, example = job
            try:
                flips = (False, True) if self._mirror else (False,)
                views = [self._preparer.known(name, number, example.given, flip) for flip in flips]
            except (PictureError, QueryError) as error:
                return Skipped(label_text(example.label), reason_of(error))
            return self._lasting(example), views

        _check_names(named)
        jobs = [(name, number, example) for name, own in named.items() for number, example in enumerate(own)]
        usable, known = defaultdict(list), []
        skipped = [Skipped(name, "it has no example") for name in named if not named[name]]
        with Workers(self._threads) as workers:
            for done, ((name, _, _), outcome) in enumerate(zip(jobs, workers.map(prepare, jobs), strict=True), 1):
                if isinstance(outcome, Skipped):
                    skipped.append(outcome)
                else:
                    usable[name].append(outcome[0])
                    known += outcome[1]
                progress(Progress("preparing the objects", done, len(jobs)))
        return dict(usable), known, skipped

    def _lasting(self, example: Labelled) -> Labelled:
        """The caller may change an array, or the working folder."""
        if isinstance(example.label, Path):
            return Labelled(example.label, (example.label.absolute(), example.given[1]))
        icon = icon_of(example, self._pipeline.sources.read)
        assert icon is not None
        return Labelled(example.label, (icon.pixels.copy(), None))

    def _use(self, examples: dict[str, list[Labelled]], known: list[Known]) -> None:
        self._state = _State(examples, known, Naming(self._pipeline, self._vocabularies, known))


def _check_names(names: Iterable[object]) -> None:
    if wrong := [name for name in names if not (isinstance(name, str) and name)]:
        raise InputError(f"An object's name must be a string that is not empty, not {wrong[0]!r:.80}.")


def _cache_folder(cache: PathSource | bool) -> Path | None:
    if cache is True:
        return resolved(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_path("gridsearch", appauthor=False))
    return None if cache is False else resolved(cache)
