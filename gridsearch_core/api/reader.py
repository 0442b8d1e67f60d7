"""All that can be asked of an index without changing it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, Generic, Literal, Self
from weakref import WeakValueDictionary

from ..base.arguments import ConfigSource, PathSource, at_least_one, checked_confidence, thread_count
from ..base.cache import once
from ..base.errors import ConfigError, InputError, PluginError, StoreError
from ..base.groups import Group
from ..base.results import Box, IndexInfo, Listing, Metadata, PictureInfo, ProgressCallback, SearchResult, Stored
from ..grouping.job import find_groups
from ..grouping.probes import decodes, for_grouping
from ..input.conditions import Where
from ..input.pictures import Picture
from ..pipeline.config import load_pipeline, pipeline_of, swap_search
from ..pipeline.config_files import meanings_for
from ..pipeline.registry import Registry
from ..pipeline.stages import Pipeline
from ..search.catalogue import picture_info
from ..search.filters import value_counts
from ..search.given_pictures import MAX_GIVEN, search_given
from ..search.names import Name, checked_names, find, locate
from ..search.queries import ExampleSource, compact_features, read_examples, split_examples
from ..search.ranking import Timings
from ..search.searcher import MAX_INSTANCES, Request, Searcher, Viewed
from ..search.stored_pictures import read_stored
from ..store.segment_reader import SegmentReader
from ..store.view import Out
from .encoder import QueryEncoder
from .summary import summary

_TOP = 20

_readers: "WeakValueDictionary[int, Reader[Any]]" = WeakValueDictionary()


def open_readers(name: str) -> list["Reader[Any]"]:
    """Those of one index that this process has open, through which its hits can be drawn."""
    alive = (reference() for reference in _readers.valuerefs())
    return [reader for reader in alive if reader is not None and reader._searcher and reader._name == name]


def is_slow(reader: "Reader[Any]", config: ConfigSource | None) -> bool:
    """Whether a search with this `config` has a slow reranker."""
    return reader._pipeline_for(config).is_slow


class Reader(ABC, Generic[Viewed]):
    """What `Index` and `Shards` share. Threads can share it. Every call sees the last commit, whoever made it."""

    def __init__(self, snapshot: Viewed, registry: Registry) -> None:
        self._name = path = snapshot.name
        self._registry = registry
        self._manifest = manifest = snapshot.manifest
        self._pipeline = pipeline_of(manifest, registry, f"the pipeline of the index {path}")
        for component, version in self._pipeline.versions().items():
            if version != (stored := manifest.versions[component]):
                raise PluginError(
                    f"The index {path} was built with version {stored} of the {component}, but version {version} is "
                    "installed: install that one, or index the pictures again."
                )
        self._searcher = [Searcher(self._pipeline, snapshot)]  # emptied by `close`
        self._presets: dict[str, Pipeline] = {}
        _readers[id(self)] = self

    @property
    @abstractmethod
    def folders(self) -> list[Path]:
        """Where its own files are on this machine."""

    def close(self) -> None:
        """Searches that are running finish. The files are let go when the last one has."""
        self._searcher = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self._latest().snapshot)

    def __contains__(self, picture_id: PathSource) -> bool:
        return bool(find(self._latest().snapshot, picture_id))

    def ids(self) -> list[str]:
        snapshot = self._latest().snapshot
        return sorted(compress(snapshot.ids(), snapshot.alive))

    def info(self) -> IndexInfo:
        snapshot = self._latest().snapshot
        return summary(self._pipeline, snapshot)

    def pictures(
        self, start: int = 0, count: int = 100, *, containing: str = "", where: Where | None = None
    ) -> Listing:
        """One page of the pictures whose id has `containing` in it, in either case. In order of id."""
        if not isinstance(start, int) or start < 0:
            raise InputError(f"'start' must be a whole number from 0, not {start!r}.")
        return self._latest().catalogue.listing(where, containing, start, at_least_one("count", count))

    def picture(self, picture_id: PathSource | Stored) -> PictureInfo:
        """A file's name stands for its first picture. `Stored(id)` is only ever an id, and never taken for a path."""
        segment, number = self._locate(picture_id)
        return picture_info(segment.entries[number])

    def metadata(self, picture_id: PathSource) -> Metadata:
        return self.picture(picture_id).metadata

    def metadata_values(self, key: str) -> dict[str, int]:
        """How many pictures have each value, as text. The most frequent first."""
        return value_counts(key, self._latest().snapshot)

    def preview(self, picture_id: PathSource, longest: int = 640, box: Box | None = None) -> Picture:
        """A picture of the index, or a box in it, at most `longest` pixels wide and high."""
        return self._read_stored(picture_id, longest=(1, at_least_one("longest", longest)), box=box)

    def presets(self) -> list[str]:
        """The presets that are made for an index like this one: it has all their stored components."""
        return list(self._fitting_presets)

    @once
    def _fitting_presets(self) -> list[str]:
        fitting, meanings = [], meanings_for(self._manifest.config, self._registry)
        for name in self._registry.names("preset"):
            with suppress(ConfigError, PluginError):
                made = load_pipeline(meanings.get(name, name), self._registry)
                if made.versions().keys() <= self._manifest.versions.keys():
                    self._pipeline_for(name)
                    fitting.append(name)
        return fitting

    def query_encoder(self, config: ConfigSource | None = None) -> QueryEncoder:
        """For clients. Its packets are good until the index relearns. `config` swaps the search half."""
        pipeline, models = self._pipeline_for(config), self._latest().models
        pipeline.check_code(self._manifest.code, f"the index {self._name}")
        if (features := compact_features(pipeline)[0]) not in models:
            raise StoreError(f"The index {self._name} has learned nothing to encode with: add pictures first.")
        return QueryEncoder(pipeline, models[features])

    def search(
        self,
        query: ExampleSource | Sequence[ExampleSource],
        box: Box | None = None,
        *,
        top: int | None = None,
        ids: Name | Iterable[Name] | None = None,
        negatives: ExampleSource | Sequence[ExampleSource] = (),
        where: Where | None = None,
        instances: int | None = 1,
        min_confidence: float | None = None,
        mirror: bool = False,
        config: ConfigSource | None = None,
        score_maps: bool = False,
        quick: bool | Literal["if_cut"] = False,
        progress: ProgressCallback | None = None,
    ) -> SearchResult:
        """The best `top` hits for the object in `query`, or in its `box`.

        `query` and `negatives` are each one example or a list of them; an example is a picture or a (picture, box)
        pair. `where` maps metadata keys to the value, or a list of the values, that a picture must have. A picture
        gives at most `instances` hits. `mirror` also finds the object's mirror image. `config` swaps the search half
        of the pipeline. A packet from a `QueryEncoder`, as bytes or a file, can stand in for any picture, and so can
        `Stored(id)`. `score_maps` gives each hit the scores of its picture's cells.

        `top` is 20 unless `ids` are given. Then each of those pictures gets a hit, and no other does.

        With `min_confidence`, a hit is a match if it is at least so sure, whatever the pipeline's verdict.

        `quick` leaves out the slow rerankers; "if_cut" does so only if `top` cuts matches off. `progress` hears how
        far they have come.

        An example that is a picture of the index settles the verdict at its own place.
        """
        names, least = None if ids is None else checked_names(ids), checked_confidence(min_confidence)
        if top is None:
            top = _TOP if names is None else MAX_GIVEN * MAX_INSTANCES
        top = at_least_one("top", top)
        instances = MAX_INSTANCES if instances is None else at_least_one("instances", instances, most=MAX_INSTANCES)
        if quick not in (False, True, "if_cut"):
            raise InputError(f"'quick' must be True, False or 'if_cut', not {quick!r}.")
        if not (progress is None or callable(progress)):
            raise InputError(f"'progress' must be a function that takes a Progress, not {progress!r}.")
        examples = split_examples(query, box), split_examples(() if negatives is None else negatives)
        if not examples[0]:
            raise InputError("A search needs at least one positive example.")
        searcher, pipeline, timings = self._latest(), self._pipeline_for(config), Timings()
        if quick and quick != "if_cut":
            pipeline = pipeline.quick()
        with timings.of("extract"):
            self._check_identities(asking := pipeline.for_queries())
            sides = [
                read_examples(asking, searcher.models, side, mirror, self._read_stored, self._locate)
                for side in examples
            ]
        request = Request(pipeline, sides[0], sides[1], top, instances, where, score_maps, timings, names, least)
        request = replace(request, progress=progress, is_quick_if_cut=quick == "if_cut")
        return self._reading(
            lambda own: own.search(request) if names is None else search_given(own, request, names), searcher
        )

    def groups(
        self,
        *,
        motifs: bool = False,
        where: Where | None = None,
        config: ConfigSource | None = None,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> list[Group]:
        """The pictures that show the same thing, as copies, crops or other views. The largest group comes first.

        `motifs` finds what recurs in otherwise different pictures instead. `where` and `config` are as in `search`.
        """
        searcher, pipeline = self._latest(), for_grouping(self._pipeline_for(config))
        if not decodes(pipeline):
            self._check_identities(pipeline)
        threads, tell = thread_count(threads), progress or (lambda _: None)
        return self._reading(lambda own: find_groups(own, pipeline, where, motifs, threads, tell), searcher)

    def _reading(self, read: Callable[[Searcher[Viewed]], Out], searcher: Searcher[Viewed]) -> Out:
        """For all that needs more than the entries, which are at hand. `read` may be called again."""
        return read(searcher)

    @abstractmethod
    def _refreshed(self, earlier: Viewed) -> Viewed:
        """`earlier` itself if nothing has changed."""

    def _locate(self, name: object) -> tuple[SegmentReader, int]:
        return locate(self._latest().snapshot, name)

    def _read_stored(self, name: object, **options: Any) -> Picture:
        sources = self._pipeline.sources
        return self._reading(lambda own: read_stored(sources, *locate(own.snapshot, name), **options), self._latest())

    def _check_identities(self, pipeline: Pipeline) -> None:
        pipeline.check_code(self._manifest.code, f"the index {self._name}")
        for features, identity in pipeline.identities().items():
            if identity != (stored := self._manifest.identities.get(features)):
                raise PluginError(
                    f"The index {self._name} was built with {stored}, but the {pipeline.features[features].extractor} "
                    f"now has {identity}: restore the first, or index the pictures again."
                )

    def _pipeline_for(self, config: ConfigSource | None) -> Pipeline:
        if config is None:
            return self._pipeline
        if not (isinstance(config, str) and self._registry.find("preset", config)):
            return swap_search(self._pipeline.settings(), config, self._registry)
        if config not in self._presets:
            self._presets[config] = swap_search(self._pipeline.settings(), config, self._registry)
        return self._presets[config]

    def _latest(self, known: Viewed | None = None) -> Searcher[Viewed]:
        if not (held := self._searcher):
            raise StoreError(f"The index {self._name} is closed.")
        searcher = held[0]
        snapshot = self._refreshed(searcher.snapshot if known is None else known)
        if snapshot is not searcher.snapshot:
            if not snapshot.manifest.has_pipeline_of(self._manifest):
                raise StoreError(
                    f"The index {self._name} has been replaced by one with another pipeline: open it again."
                )
            if snapshot.manifest.config["index"] != self._manifest.config["index"]:  # another resolution
                self._manifest, self._presets = snapshot.manifest, {}
                self._pipeline = pipeline_of(
                    snapshot.manifest, self._registry, f"the pipeline of the index {self._name}"
                )
            searcher = held[0] = Searcher(self._pipeline, snapshot)
        return searcher
