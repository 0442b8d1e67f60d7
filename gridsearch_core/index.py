"""The public face of the engine."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from .arguments import PathSource, at_least_one, resolved, thread_count
from .encoder import QueryEncoder
from .errors import ConfigError, InputError, PluginError, QueryError, StoreError
from .input.files import find_files
from .input.metadata import MetadataSource, Where, metadata_by_id, plain_metadata
from .input.pictures import Picture, PictureSource, read_picture
from .pipeline import upkeep
from .pipeline.adding import Sync
from .pipeline.builder import build_pipeline
from .pipeline.config import differences, load_pipeline, swap_search
from .pipeline.describing import PREVIEW, extracted_record
from .pipeline.filtering import Filter
from .pipeline.learning import Committer
from .pipeline.packets import packet_bytes
from .pipeline.pairs import PairsSource, read_pairs
from .pipeline.queries import (
    ExampleSource,
    Extracted,
    compact_features,
    extract_example,
    packet_example,
    split_examples,
)
from .pipeline.registry import Registry
from .pipeline.searching import MAX_INSTANCES, Search, Searchable, Timings
from .pipeline.sources import ConfigSource
from .pipeline.stages import Pipeline
from .pipeline.summary import summary
from .pipeline.workers import Workers
from .results import AddReport, Box, IndexInfo, Metadata, ProgressCallback, SearchResult
from .store import copying, writer
from .store.manifest import MANIFEST, Manifest
from .store.records import Entry
from .store.snapshot import Snapshot


class Index:
    """A searchable collection of pictures in one folder. Threads can share it.

    Every call sees the last commit, whichever process made it, and every change is on disk when its call returns.
    """

    def __init__(self, path: Path, registry: Registry, threads: int | None, lock_timeout: float) -> None:
        """Use `create` or `open`."""
        self.path = path
        self._registry = registry
        self._threads = thread_count(threads)
        self._lock_timeout = lock_timeout
        snapshot = Snapshot.latest(path)
        self._manifest = manifest = snapshot.manifest
        self._pipeline = build_pipeline(manifest.config, registry, f"the pipeline of the index {path}")
        for component, version in self._pipeline.versions().items():
            if version != (stored := manifest.versions[component]):
                raise PluginError(
                    f"The index {path} was built with version {stored} of the {component}, but version {version} is "
                    "installed: install that one, or index the pictures again."
                )
        self._searchable = [Searchable(self._pipeline, snapshot)]  # emptied by `close`
        self._filter = Filter()
        self._presets: dict[str, Pipeline] = {}

    @classmethod
    def create(
        cls,
        path: PathSource,
        config: ConfigSource | None = None,
        *,
        plugins: Iterable[object] = (),
        threads: int | None = None,
        lock_timeout: float = 60.0,
    ) -> Self:
        """A new index in a new or empty folder. `config` is a preset's name, a YAML file or a mapping.

        `plugins` are modules or objects with hooks, beside the installed ones. Indexing runs on `threads` threads, by
        default one a core. A change waits `lock_timeout` seconds for another writer; -1 means for ever.
        """
        registry, folder, threads = Registry(plugins), resolved(path), thread_count(threads)
        pipeline = load_pipeline("default" if config is None else config, registry)
        writer.create(folder, Manifest(config=pipeline.settings(), versions=pipeline.versions()), lock_timeout)
        return cls(folder, registry, threads, lock_timeout)

    @classmethod
    def open(
        cls, path: PathSource, *, plugins: Iterable[object] = (), threads: int | None = None, lock_timeout: float = 60.0
    ) -> Self:
        return cls(resolved(path), Registry(plugins), threads, lock_timeout)

    @classmethod
    def open_or_create(cls, path: PathSource, config: ConfigSource | None = None, **options: Any) -> Self:
        """If the index exists and `config` is given, their index halves must be equal."""
        manifest = resolved(path) / MANIFEST
        if not os.path.exists(manifest):  # noqa: PTH110 (pathlib raises if it may not look)
            try:
                return cls.create(path, config, **options)
            except StoreError:
                if not os.path.exists(manifest):  # noqa: PTH110 (unless another process has just created it)
                    raise
        index = cls.open(path, **options)
        if config is not None:
            wanted = load_pipeline(config, index._registry).settings()["index"]
            if difference := next(differences(index._pipeline.settings()["index"], wanted, "index"), None):
                raise ConfigError(
                    f"The index {index.path} was built with another pipeline ({difference}): choose a new folder."
                )
        return index

    def close(self) -> None:
        """Searches that are running finish. The files are let go when the last one has."""
        self._searchable = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self._latest().snapshot)

    def __contains__(self, picture_id: PathSource) -> bool:
        return _find(self._latest().snapshot, picture_id) is not None

    def ids(self) -> list[str]:
        return sorted(entry.id for entry in self._latest().snapshot.entries())

    def info(self) -> IndexInfo:
        return summary(self._pipeline, self._latest().snapshot)

    def preview(self, picture_id: PathSource, longest: int = 640) -> Picture:
        """A picture of the index, from its file or its stored preview, at most `longest` pixels wide and high."""
        sizes, snapshot = (1, at_least_one("longest", longest)), self._latest().snapshot
        segment, number = snapshot.locate(self._require(snapshot, picture_id))
        entry = segment.entries[number]
        if entry.digest is not None:
            return read_picture(entry.id, longest=sizes)
        picture = read_picture(segment.blob(number, PREVIEW), longest=sizes)
        return replace(picture, size=entry.size, scale=max(picture.pixels.shape[:2]) / max(entry.size))

    def metadata(self, picture_id: PathSource) -> Metadata:
        snapshot = self._latest().snapshot
        return dict(snapshot.entry(self._require(snapshot, picture_id)).metadata)

    def add(
        self,
        sources: PathSource | Iterable[PathSource],
        *,
        metadata: MetadataSource | None = None,
        prune: bool = False,
        progress: ProgressCallback | None = None,
    ) -> AddReport:
        """Bring the index up to date with a folder, a file, or several. A file's id is its resolved absolute path.

        Unchanged files are passed over, changed ones replaced, moved ones renamed, and unreadable ones listed in the
        report. `prune` also drops the files that have vanished from these folders. `metadata` is a CSV file, or a
        mapping from the files' paths.
        """
        found = find_files(sources, exclude=self.path)
        with self._committing(progress) as committer:
            stored = (entry.id for entry in committer.writer.snapshot.entries())
            labels = {} if metadata is None else metadata_by_id(metadata, [*found.names, *stored], found.folders)
            return Sync(committer, labels).run(found, prune)

    def add_image(self, picture_id: str, image: PictureSource, metadata: Metadata | None = None) -> None:
        """Add one picture under your own id, or replace the one that has it. The index keeps a small preview."""
        if not isinstance(picture_id, str) or not picture_id:
            raise InputError(f"An id must be a string that is not empty, not {picture_id!r}.")
        metadata = plain_metadata({} if metadata is None else metadata)
        picture = read_picture(image, longest=self._pipeline.size, name=picture_id)
        record = extracted_record(self._pipeline, Entry(picture_id, picture.size, metadata=metadata), picture)
        with self._committing() as committer:
            committer.commit([record])

    def remove(self, ids: PathSource | Iterable[PathSource]) -> int:
        """Remove pictures by id or path, and return how many. If one is not in the index, none is removed."""
        names = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str | bytes) else [ids]
        with self._committing() as committer:
            snapshot = committer.writer.snapshot
            removed = {snapshot.entry(self._require(snapshot, name)).id for name in names}
            committer.writer.commit(removed=removed)
        return len(removed)

    def set_metadata(self, metadata: MetadataSource) -> None:
        """Replace the metadata of the pictures in a CSV file, or in a mapping from ids or paths."""
        with self._committing() as committer:
            ids = (entry.id for entry in committer.writer.snapshot.entries())
            upkeep.set_metadata(committer, metadata_by_id(metadata, ids))

    def relocate(self, old: PathSource, new: PathSource, *, progress: ProgressCallback | None = None) -> int:
        """Note that a folder of pictures has moved, without reading them. Returns how many ids changed."""
        with self._committing(progress) as committer:
            return upkeep.relocate(committer, old, new)

    def compact(self, *, progress: ProgressCallback | None = None) -> None:
        """Rewrite the index without the features, previews and metadata of removed pictures."""
        with self._committing(progress) as committer:
            upkeep.compact(committer)

    def retrain(self, *, pairs: PairsSource | None = None, progress: ProgressCallback | None = None) -> None:
        """Learn the vocabulary anew, from kept descriptors or else from the files. Searches go on meanwhile.

        `pairs`, for a quantizer that learns from them, are the arrays `first`, `second` and `same` in a mapping or an
        .npz file. The index keeps a copy, in place of any earlier one.
        """
        with self._committing(progress) as committer:
            if pairs is not None:
                committer.pairs = read_pairs(pairs, self._pipeline, committer.writer.snapshot)
            upkeep.retrain(committer)

    def verify(self) -> int:
        """Check every byte against its checksum, and return how many there are. Raises `DamagedIndexError`."""
        self._latest()
        return copying.verify(self.path)

    def backup(self, target: PathSource) -> None:
        """Copy the last commit to a new or empty folder. Writers go on meanwhile."""
        copying.backup(self._latest().snapshot, resolved(target))

    def query_encoder(self, config: ConfigSource | None = None) -> QueryEncoder:
        """For clients. Its packets are good until the index relearns. `config` swaps the search half."""
        pipeline, models = self._pipeline_for(config), self._latest().models
        if (features := compact_features(pipeline)[0]) not in models:
            raise StoreError(f"The index {self.path} has learned nothing to encode with: add pictures first.")
        return QueryEncoder(pipeline, models[features])

    def search(
        self,
        query: ExampleSource | Sequence[ExampleSource],
        box: Box | None = None,
        *,
        top: int = 20,
        negatives: ExampleSource | Sequence[ExampleSource] = (),
        where: Where | None = None,
        instances: int = 1,
        mirror: bool = False,
        config: ConfigSource | None = None,
    ) -> SearchResult:
        """The best `top` hits for the object in `query`, or in its `box`.

        `query` and `negatives` are each one example or a list of them; an example is a picture or a (picture, box)
        pair. `where` maps metadata keys to the value, or a list of the values, that a picture must have. A picture
        gives at most `instances` hits. `mirror` also finds the object's mirror image. `config` swaps the search half
        of the pipeline. A packet from a `QueryEncoder`, as bytes or a file, can stand in for any picture.
        """
        top, instances = at_least_one("top", top), at_least_one("instances", instances, most=MAX_INSTANCES)
        examples = split_examples(query, box), split_examples(() if negatives is None else negatives)
        if not examples[0]:
            raise InputError("A search needs at least one positive example.")
        pipeline, searchable, timings = self._pipeline_for(config), self._latest(), Timings()
        allowed = self._filter.allowed(searchable.snapshot, where)

        def read(source: PictureSource, place: Box | None, number: int) -> list[Extracted]:
            if (packet := packet_bytes(source)) is None:
                flips = (False, True) if mirror else (False,)
                return [extract_example(pipeline, source, place, number, flip) for flip in flips]
            if place is not None or mirror:
                raise QueryError("A packet holds no pixels, so it can be neither cut to a box nor mirrored.")
            return [packet_example(pipeline, searchable.models, packet, source, number)]

        with timings.of("extract"):
            positive, negative = ([each for n, e in enumerate(side) for each in read(*e, n)] for side in examples)
        search = Search(pipeline, searchable, searchable.collection(allowed))
        return SearchResult(search.hits(positive, negative, top, instances, timings), timings)

    def _pipeline_for(self, config: ConfigSource | None) -> Pipeline:
        if config is None:
            return self._pipeline
        if not (isinstance(config, str) and self._registry.find("preset", config)):
            return swap_search(self._manifest.config, config, self._registry)
        if config not in self._presets:
            self._presets[config] = swap_search(self._manifest.config, config, self._registry)
        return self._presets[config]

    def _latest(self, known: Snapshot | None = None) -> Searchable:
        if not (held := self._searchable):
            raise StoreError(f"The index {self.path} is closed.")
        searchable = held[0]
        snapshot = Snapshot.latest(self.path, searchable.snapshot if known is None else known)
        if snapshot is not searchable.snapshot:
            if not snapshot.manifest.has_pipeline_of(self._manifest):
                raise StoreError(
                    f"The index {self.path} has been replaced by one with another pipeline: open it again."
                )
            searchable = held[0] = Searchable(self._pipeline, snapshot)
        return searchable

    @contextmanager
    def _committing(self, progress: ProgressCallback | None = None) -> Iterator[Committer]:
        with writer.writing(self._latest().snapshot, self._lock_timeout) as writing, Workers(self._threads) as workers:
            yield Committer(self._pipeline, writing, workers, progress or (lambda _: None))
        if self._searchable:
            self._latest(writing.snapshot)

    def _require(self, snapshot: Snapshot, picture_id: object) -> int:
        if (picture := _find(snapshot, picture_id)) is None:
            raise InputError(f"There is no picture '{picture_id}' in the index {self.path}.")
        return picture


def _find(snapshot: Snapshot, name: object) -> int | None:
    """By id, or else by a path to the file."""
    if not isinstance(name, str | os.PathLike):
        return None
    picture = snapshot.find(os.fspath(name))
    return picture if picture is not None or "\0" in os.fspath(name) else snapshot.find(os.path.realpath(name))
