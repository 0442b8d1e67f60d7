"""The public face of the engine."""

import math
import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from .errors import ConfigError, InputError, PluginError, StoreError
from .input.files import find_files
from .input.pictures import Picture, PictureSource, read_picture
from .pipeline.adding import FileAdder
from .pipeline.builder import build_pipeline
from .pipeline.config import load_pipeline, swap_search
from .pipeline.describing import PREVIEW, extracted_record
from .pipeline.learning import Committer
from .pipeline.queries import ExampleSource, extract_example, split_examples
from .pipeline.registry import Registry
from .pipeline.searching import Search, Searchable, Timings
from .pipeline.sources import ConfigSource
from .pipeline.stages import Pipeline
from .pipeline.workers import Workers
from .results import AddReport, Box, IndexInfo, Metadata, ProgressCallback, SearchResult
from .store import writer
from .store.manifest import MANIFEST, Manifest
from .store.records import Entry
from .store.snapshot import Snapshot

PathSource = str | os.PathLike[str]


class Index:
    """A searchable collection of pictures in one folder. Threads can share it.

    Every call sees the last commit, whichever process made it, and every change is on disk when its call returns.
    """

    def __init__(self, path: Path, registry: Registry, threads: int | None, lock_timeout: float) -> None:
        """Use `create` or `open`."""
        self.path = path
        self._registry = registry
        self._threads = _thread_count(threads)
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
        registry, folder, threads = Registry(plugins), _resolved(path), _thread_count(threads)
        pipeline = load_pipeline("default" if config is None else config, registry)
        writer.create(folder, Manifest(config=pipeline.settings(), versions=pipeline.versions()), lock_timeout)
        return cls(folder, registry, threads, lock_timeout)

    @classmethod
    def open(
        cls, path: PathSource, *, plugins: Iterable[object] = (), threads: int | None = None, lock_timeout: float = 60.0
    ) -> Self:
        return cls(_resolved(path), Registry(plugins), threads, lock_timeout)

    @classmethod
    def open_or_create(cls, path: PathSource, config: ConfigSource | None = None, **options: Any) -> Self:
        """If the index exists and `config` is given, their index halves must be equal."""
        manifest = _resolved(path) / MANIFEST
        if not os.path.exists(manifest):  # noqa: PTH110 (pathlib raises if it may not look)
            try:
                return cls.create(path, config, **options)
            except StoreError:
                if not os.path.exists(manifest):  # noqa: PTH110 (unless another process has just created it)
                    raise
        index = cls.open(path, **options)
        if config is not None:
            wanted = load_pipeline(config, index._registry).settings()["index"]
            if differences := list(_differences(index._pipeline.settings()["index"], wanted, "index")):
                raise ConfigError(
                    f"The index {index.path} was built with another pipeline ({differences[0]}): choose a new folder."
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
        snapshot = self._latest().snapshot
        manifest = snapshot.manifest
        return IndexInfo(
            path=str(self.path),
            format_version=manifest.format,
            pictures=len(snapshot),
            features=sum(
                int(snapshot.lengths(f"points/{n}").sum(where=snapshot.alive)) for n in self._pipeline.features
            ),
            segments=len(manifest.segments),
            index_bytes=len(snapshot.text) + sum(files.arrays.size for files in manifest.segments),
            vocabulary_bytes=manifest.vocabulary.file.size if manifest.vocabulary.file else 0,
            kept_bytes=sum(files.blobs.size for files in manifest.segments if files.blobs),
            provisional=manifest.vocabulary.provisional,
            config=self._pipeline.settings(),
        )

    def preview(self, picture_id: PathSource, longest: int = 640) -> Picture:
        """A picture of the index, from its file or its stored preview, at most `longest` pixels wide and high."""
        sizes, snapshot = (1, _at_least_one("longest", longest)), self._latest().snapshot
        segment, number = snapshot.locate(self._require(snapshot, picture_id))
        entry = segment.entries[number]
        if entry.digest is not None:
            return read_picture(entry.id, longest=sizes)
        picture = read_picture(segment.blob(number, PREVIEW), longest=sizes)
        return replace(picture, size=entry.size, scale=max(picture.pixels.shape[:2]) / max(entry.size))

    def add(self, sources: PathSource | Iterable[PathSource], *, progress: ProgressCallback | None = None) -> AddReport:
        """Add a folder, a file, or several. A file's id is its resolved absolute path.

        Unchanged files are passed over, changed ones replaced, and unreadable ones listed in the report.
        """
        found = find_files(sources, exclude=self.path)
        report = AddReport(skipped=list(found.skipped))
        with self._committing(progress) as committer:
            FileAdder(committer).add(found.files, report)
        return report

    def add_image(self, picture_id: str, image: PictureSource, metadata: Metadata | None = None) -> None:
        """Add one picture under your own id, or replace the one that has it. The index keeps a small preview."""
        if not isinstance(picture_id, str) or not picture_id:
            raise InputError(f"An id must be a string that is not empty, not {picture_id!r}.")
        metadata = _plain_metadata({} if metadata is None else metadata)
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

    def search(
        self,
        query: ExampleSource | Sequence[ExampleSource],
        box: Box | None = None,
        *,
        top: int = 20,
        negatives: ExampleSource | Sequence[ExampleSource] = (),
        instances: int = 1,
        mirror: bool = False,
        config: ConfigSource | None = None,
    ) -> SearchResult:
        """The best `top` hits for the object in `query`, or in its `box`.

        `query` and `negatives` are each one example or a list of them; an example is a picture or a (picture, box)
        pair. A picture gives at most `instances` hits. `mirror` also finds the object's mirror image. `config` swaps
        the search half of the pipeline.
        """
        top, instances = _at_least_one("top", top), _at_least_one("instances", instances)
        examples = split_examples(query, box), split_examples(() if negatives is None else negatives)
        if not examples[0]:
            raise InputError("A search needs at least one positive example.")
        pipeline, searchable, timings = self._pipeline_for(config), self._latest(), Timings()
        for file in searchable.snapshot.mapped_files():
            file.verify_if_touched()
        with timings.of("extract"):
            positive, negative = (
                [
                    extract_example(pipeline, *e, n, flip)
                    for n, e in enumerate(side)
                    for flip in (False, True)[: 1 + bool(mirror)]
                ]
                for side in examples
            )
        search = Search(pipeline, searchable, searchable.collection(searchable.snapshot.alive))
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
            if snapshot.manifest.config != self._manifest.config:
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


def _resolved(path: PathSource) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InputError(f"{path!r} is not a path.")
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (pathlib raises on an unknown user)


def _find(snapshot: Snapshot, name: object) -> int | None:
    """By id, or else by a path to the file."""
    if not isinstance(name, str | os.PathLike):
        return None
    picture = snapshot.find(os.fspath(name))
    return picture if picture is not None or "\0" in os.fspath(name) else snapshot.find(os.path.realpath(name))


def _at_least_one(name: str, value: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise InputError(f"'{name}' must be a whole number of at least 1, not {value!r}.")
    return operator.index(value)


def _thread_count(threads: int | None) -> int | None:
    return None if threads is None else _at_least_one("threads", threads)


def _plain_metadata(metadata: object) -> Metadata:
    """As it will be read back: NumPy's scalars become Python's."""
    if not isinstance(metadata, Mapping):
        raise InputError(f"Metadata must be a mapping, not {metadata!r}.")
    plain = {key: value.item() if isinstance(value, np.generic) else value for key, value in metadata.items()}
    for key, value in plain.items():
        is_plain = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
        if not (isinstance(key, str) and is_plain):
            raise InputError(f"Metadata maps strings to strings, finite numbers or booleans, not {key!r} to {value!r}.")
    return plain


def _differences(stored: object, wanted: object, key: str) -> Iterator[str]:
    if isinstance(stored, Mapping) and isinstance(wanted, Mapping):
        for name in {**stored, **wanted}:
            yield from _differences(stored.get(name), wanted.get(name), f"{key}.{name}")
    elif stored != wanted:
        yield f"{key} is {stored}, not {wanted}"
