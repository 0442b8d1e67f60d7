"""All that can be asked of an index without changing it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self
from weakref import WeakValueDictionary

from ..base.arguments import TOP, ConfigSource, PathSource, at_least_one, checked_confidence, thread_count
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
from ..search import holdings, questions
from ..search.catalogue import picture_info
from ..search.filters import filter_of
from ..search.given_pictures import MAX_GIVEN
from ..search.members import Answer, Members, OneView
from ..search.names import Name, checked_names
from ..search.parts import result_of
from ..search.queries import ExampleSource, StoredExample, compact_features, read_examples, split_examples
from ..search.ranking import Timings
from ..search.searcher import MAX_INSTANCES, Request
from ..store.manifest import Manifest
from .encoder import QueryEncoder
from .summary import summary

_readers: "WeakValueDictionary[int, Reader]" = WeakValueDictionary()


def open_readers(name: str) -> list["Reader"]:
    """Those of one index that this process has open, through which its hits can be drawn."""
    alive = (reference() for reference in _readers.valuerefs())
    return [reader for reader in alive if reader is not None and reader._name == name]


def values_of(index: "Reader", key: str) -> tuple[dict[str, int], bool]:
    """`metadata_values`, and whether every shard has answered."""

    def read(members: Members) -> tuple[dict[str, int], bool]:
        counts = Counter[str]()
        for own in members.ask_all(questions.value_counts, key).values():
            counts.update(own)
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))), not members.missing

    return index._reading(read)


def is_slow(reader: "Reader", config: ConfigSource | None) -> bool:
    """Whether a search with this `config` has a slow reranker."""
    return reader._pipeline_for(config).is_slow


class Reader(ABC):
    """What `Index` and `Shards` share. Threads can share it. Every call sees the last commit, whoever made it."""

    def __init__(self, path: str, manifest: Manifest, registry: Registry) -> None:
        self._name, self._manifest, self._registry = path, manifest, registry
        self._pipeline = pipeline_of(manifest, registry, f"the pipeline of the index {path}")
        for component, version in self._pipeline.versions().items():
            if version != (stored := manifest.versions[component]):
                raise PluginError(
                    f"The index {path} was built with version {stored} of the {component}, but version {version} is "
                    "installed: install that one, or index the pictures again."
                )
        self._presets: dict[str, Pipeline] = {}
        _readers[id(self)] = self

    @property
    @abstractmethod
    def folders(self) -> list[Path]:
        """Where its own files are on this machine."""

    def close(self) -> None:
        """Searches that are running finish. The files are let go when the last one has."""
        _readers.pop(id(self), None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return sum(self._reading(lambda members: members.ask_all(questions.picture_count)).values())

    def __contains__(self, picture_id: PathSource) -> bool:
        return self._reading(lambda members: holdings.look_up(members, picture_id)) is not None

    def ids(self) -> list[str]:
        return sorted(set().union(*self._reading(lambda members: members.ask_all(questions.picture_ids)).values()))

    def info(self) -> IndexInfo:
        return self._reading(lambda members: summary(self._name, self._pipeline, members))

    def pictures(
        self, start: int = 0, count: int = 100, *, containing: str = "", where: Where | None = None
    ) -> Listing:
        """One page of the pictures whose id has `containing` in it, in either case. In order of id."""
        if not isinstance(start, int) or start < 0:
            raise InputError(f"'start' must be a whole number from 0, not {start!r}.")
        count, selection = at_least_one("count", count), questions.Selection(filter_of(where), containing)
        return self._reading(lambda members: holdings.listing(members, selection, start, count, self._name))

    def picture(self, picture_id: PathSource | Stored) -> PictureInfo:
        """A file's name stands for its first picture. `Stored(id)` is only ever an id, and never taken for a path."""
        return picture_info(self._stored(picture_id).entry)

    def metadata(self, picture_id: PathSource) -> Metadata:
        return self.picture(picture_id).metadata

    def metadata_values(self, key: str) -> dict[str, int]:
        """How many pictures have each value, as text. The most frequent first."""
        return values_of(self, key)[0]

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
        pipeline, models = self._pipeline_for(config), self._members().models()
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
            top = TOP if names is None else MAX_GIVEN * MAX_INSTANCES
        top = at_least_one("top", top)
        instances = MAX_INSTANCES if instances is None else at_least_one("instances", instances, most=MAX_INSTANCES)
        if quick not in (False, True, "if_cut"):
            raise InputError(f"'quick' must be True, False or 'if_cut', not {quick!r}.")
        if not (progress is None or callable(progress)):
            raise InputError(f"'progress' must be a function that takes a Progress, not {progress!r}.")
        examples = split_examples(query, box), split_examples(() if negatives is None else negatives)
        if not examples[0]:
            raise InputError("A search needs at least one positive example.")
        members, pipeline, timings = self._members(), self._pipeline_for(config), Timings()
        if quick and quick != "if_cut":
            pipeline = pipeline.quick()
        with timings.of("extract"):
            self._check_identities(asking := pipeline.for_queries())
            wanted, unwanted = (read_examples(asking, members.models, side, mirror, self._example) for side in examples)
        options = filter_of(where), bool(score_maps), names, least, quick == "if_cut"
        request = Request(wanted, unwanted, top, instances, *options)

        def search(members: Members) -> SearchResult:
            parts = members.search(pipeline, request, progress)
            return result_of(parts, wanted, request.top, self._name, members.missing)

        hits = self._reading(search, members)
        hits.timings = {**timings, **hits.timings}
        return hits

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
        members, pipeline = self._members(), for_grouping(self._pipeline_for(config))
        if not decodes(pipeline):
            self._check_identities(pipeline)
        threads, tell = thread_count(threads), progress or (lambda _: None)

        def groups(members: Members) -> list[Group]:
            if not isinstance(members, OneView):
                raise InputError(
                    "Groups need all pictures on one machine: give the shards as folders, or find each server's groups."
                )
            return find_groups(members.searcher, pipeline, where, motifs, threads, tell)

        return self._reading(groups, members)

    @abstractmethod
    def _members(self) -> Members:
        """For one call, at their last commits."""

    def _reading(self, read: Callable[[Members], Answer], members: Members | None = None) -> Answer:
        """`read` may be called again, with other members."""
        return read(members or self._members())

    def _stored(self, name: object) -> holdings.StoredPicture:
        return self._reading(lambda members: holdings.require(members, name, self._name))

    def _read_stored(self, name: object, **options: Any) -> Picture:
        return self._reading(lambda members: holdings.require(members, name, self._name).read(members, **options))

    def _example(self, name: Stored) -> StoredExample:
        stored = self._stored(name)
        return StoredExample(
            stored.entry,
            lambda _, **options: self._reading(lambda members: stored.read(members, **options)),
            lambda: self._reading(stored.features),
        )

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
