"""The public face of the engine: an index, with all that changes it."""

import gc
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

from ..base.arguments import (
    FRAME_EVERY,
    MANIFEST,
    ConfigSource,
    PathSource,
    checked_interval,
    index_folder,
    listed,
    thread_count,
)
from ..base.errors import InputError, StoreError
from ..base.results import AddReport, Metadata, ProgressCallback
from ..indexing import backups, merges, splits, upkeep
from ..indexing.commit import Committer
from ..indexing.file_changes import Names, labelled, relabel
from ..indexing.intake import Extraction, Intake
from ..indexing.local_extraction import LocalExtraction
from ..indexing.memory_records import Item
from ..indexing.pairs import PairsSource, read_pairs
from ..indexing.same_frames import read_same_frames
from ..indexing.stream import Stream
from ..indexing.sync import sync
from ..indexing.workers import Workers
from ..input.decoder import PictureSource
from ..input.files import Found, find_files
from ..input.locations import location_of
from ..input.metadata import MetadataSource, metadata_by_id
from ..pipeline.config import check_same_pipeline, load_pipeline, pipeline_of
from ..pipeline.config_files import preset_behind
from ..pipeline.precomputed import Precomputed
from ..pipeline.registry import Registry
from ..pipeline.resolution import USUAL_SIDE
from ..search.members import Members, OneView
from ..search.names import require_all
from ..search.searcher import Searcher
from ..store import copies, writer
from ..store.manifest import Manifest
from ..store.snapshot import Snapshot
from ..store.trained import models_of
from .reader import Reader


def _folders(paths: PathSource | Iterable[PathSource]) -> list[Path]:
    if not (folders := list(map(index_folder, listed(paths)))):
        raise InputError("Name at least one folder.")
    return folders


class Index(Reader):
    """A searchable collection of pictures in one folder. Threads can share it.

    Every call sees the last commit, whichever process made it, and every change is on disk when its call returns.
    """

    def __init__(self, path: Path, registry: Registry, threads: int | None, lock_timeout: float) -> None:
        """Use `create` or `open`."""
        self._threads = thread_count(threads)
        self._lock_timeout = lock_timeout
        self.path = path
        self._has_leftovers = False
        snapshot = Snapshot.latest(path)
        super().__init__(snapshot.name, snapshot.manifest, registry)
        self._searcher = [Searcher(self._pipeline, snapshot)]  # emptied by `close`

    @property
    def folders(self) -> list[Path]:
        return [self.path]

    def close(self) -> None:
        super().close()
        self._searcher = []
        if self._has_leftovers:
            self._has_leftovers = False
            gc.collect()  # a reference cycle may be all that still holds them
            writer.delete_leftovers(self.path)

    @classmethod
    def create(
        cls,
        path: PathSource,
        config: ConfigSource | None = None,
        *,
        like: PathSource | None = None,
        plugins: Iterable[object] = (),
        threads: int | None = None,
        lock_timeout: float = 60.0,
    ) -> Self:
        """A new index in a new or empty folder. `config` is a preset's name, a YAML file or a mapping.

        In place of `config`, `like` is an index whose pipeline and vocabulary it takes, so that the two can be merged.
        `plugins` are modules or objects with hooks, beside the installed ones. Indexing runs on `threads` threads, by
        default one a core. A change waits `lock_timeout` seconds for another writer; -1 means for ever.
        """
        registry, folder, threads = Registry(plugins), index_folder(path), thread_count(threads)
        if like is not None:
            if config is not None:
                raise InputError("Give 'config' or 'like', not both: an index like another has its pipeline.")
            with cls(index_folder(like), registry, threads, lock_timeout) as model:
                merges.create_like(folder, model._snapshot())
            return cls(folder, registry, threads, lock_timeout)
        pipeline = load_pipeline("default" if config is None else config, registry)
        preset = preset_behind("default" if config is None else config, registry)
        manifest = Manifest(
            config=pipeline.settings(),
            preset=preset,
            versions=pipeline.versions(),
            identities=pipeline.identities(),
            code=pipeline.code(),
        )
        writer.create(folder, manifest, lock_timeout)
        return cls(folder, registry, threads, lock_timeout)

    @classmethod
    def create_merged(
        cls,
        path: PathSource,
        sources: PathSource | Iterable[PathSource],
        *,
        progress: ProgressCallback | None = None,
        **options: Any,
    ) -> Self:
        """A new index with the pictures of others, as by `merge`, and the pipeline of the first. It appears whole."""
        folders = _folders(sources)
        with cls.open(folders[0], **options) as first:
            target = index_folder(path)
            merges.create_merged(target, first._snapshot(), folders[1:], progress or (lambda _: None))
            return cls(target, first._registry, first._threads, first._lock_timeout)

    @staticmethod
    def exists(path: PathSource) -> bool:
        return os.path.exists(index_folder(path) / MANIFEST)  # noqa: PTH110 (pathlib raises if it may not look)

    @classmethod
    def open(
        cls, path: PathSource, *, plugins: Iterable[object] = (), threads: int | None = None, lock_timeout: float = 60.0
    ) -> Self:
        return cls(index_folder(path), Registry(plugins), threads, lock_timeout)

    @classmethod
    def open_or_create(cls, path: PathSource, config: ConfigSource | None = None, **options: Any) -> Self:
        """If the index exists and `config` is given, it must have what `config` asks for."""
        if not cls.exists(path):
            try:
                return cls.create(path, config, **options)
            except StoreError:
                if not cls.exists(path):  # unless another process has just created it
                    raise
        index = cls.open(path, **options)
        if config is not None:
            check_same_pipeline(index._pipeline.settings(), config, index._registry, str(index.path))
        return index

    def add(
        self,
        sources: PathSource | Iterable[PathSource],
        *,
        metadata: MetadataSource | None = None,
        prune: bool = False,
        frame_every: float = FRAME_EVERY,
        cluster: Any = None,
        progress: ProgressCallback | None = None,
    ) -> AddReport:
        """Bring the index up to date with a folder, a file, a URL, or several. A file's id is its resolved path.

        Unchanged files are passed over, changed ones replaced, moved ones renamed, and unreadable ones listed in the
        report. `prune` also drops the files that have vanished from these folders. `metadata` is a CSV file, or a
        mapping from the files' paths. A new or changed video is sampled every `frame_every` seconds. `cluster` is
        a Dask client, whose workers then extract the files.
        """
        frame_every = checked_interval("frame_every", frame_every)
        self._check_identities(self._pipeline)
        found = find_files(sources, exclude=self.path, others=self._pipeline.sources.suffixes())
        with self._committing(progress) as committer:
            snapshot, labels = committer.writer.snapshot, {}
            if metadata is not None:
                away = Names(snapshot, (name for name, _ in snapshot.absent))
                labels = metadata_by_id(metadata, Names(snapshot, found.names), found.folders, away)
            intake = Intake(committer, labels, frame_every)
            return sync(intake, found, prune, self._extraction(intake, cluster, found))

    def add_image(self, picture_id: str, image: PictureSource | Precomputed, metadata: Metadata | None = None) -> None:
        """Add one picture under your own id, or replace the one that has it. The index keeps its pixels."""
        with self._stream(self._lock_timeout) as stream:
            stream.add([(picture_id, image, metadata)], lambda _: None, skips=False)

    def add_images(self, items: Iterable[Item], *, progress: ProgressCallback | None = None) -> AddReport:
        """`add_image` for each (id, picture) or (id, picture, metadata), on all cores and with batched commits.

        `items` is read on the caller's thread, a little ahead. A bad item is listed in the report, and the rest go on.
        If `items` raises, all before that is committed, and the exception reaches the caller. `lock_timeout` applies
        before the first item is taken; later commits wait for other writers however long.
        """
        if isinstance(items, str | bytes | Mapping) or not (
            isinstance(items, Iterable) or hasattr(items, "__getitem__")
        ):
            raise InputError(
                f"'items' must give (id, picture, metadata) one by one, and not be {type(items).__name__}."
            )
        # A refusal later on would lose the items that were already taken.
        with self._committing():
            pass
        with self._stream(timeout=-1) as stream:
            return stream.add(items, progress or (lambda _: None))

    def remove(self, ids: PathSource | Iterable[PathSource]) -> int:
        """Remove pictures by id or path, and return how many. If one is not in the index, none is removed.

        A file's name stands for all the pictures in it.
        """
        names = listed(ids)
        with self._committing() as committer:
            removed = require_all(committer.writer.snapshot, names)
            upkeep.remove(committer, removed)
        return len(removed)

    def set_metadata(self, metadata: MetadataSource) -> None:
        """A CSV file sets its own columns. A mapping from ids or paths replaces all the metadata of its pictures."""
        with self._committing() as committer:
            snapshot = committer.writer.snapshot
            relabel(committer, labelled(snapshot, metadata_by_id(metadata, Names(snapshot))))

    def relocate(self, old: PathSource, new: PathSource, *, progress: ProgressCallback | None = None) -> int:
        """Note that a folder of pictures has moved, without reading them. Returns how many ids changed."""
        with self._committing(progress) as committer:
            return upkeep.relocate(committer, old, new)

    def compact(self, *, progress: ProgressCallback | None = None) -> None:
        """Rewrite the index without the features, pixels and metadata of removed and pruned pictures."""
        with self._committing(progress) as committer:
            upkeep.compact(committer)

    def retrain(self, *, pairs: PairsSource | None = None, progress: ProgressCallback | None = None) -> None:
        """Learn the vocabulary anew, from kept descriptors or else from the files. Searches go on meanwhile.

        `pairs`, for a quantizer that learns from them, are the arrays `first`, `second` and `same` in a mapping or an
        .npz file. The index keeps a copy, in place of any earlier one.
        """
        self._check_identities(self._pipeline)
        with self._committing(progress) as committer:
            if pairs is not None:
                committer.pairs = read_pairs(pairs, self._pipeline, committer.writer.snapshot)
            upkeep.retrain(committer)

    def reindex(
        self,
        *,
        detail: float | None = None,
        frame_every: float | None = None,
        cluster: Any = None,
        progress: ProgressCallback | None = None,
    ) -> AddReport:
        """Read again the files whose pictures would be stored otherwise today, and keep their metadata.

        `detail` sets `index.detail` first. Without it, an index from format 1 takes the resolution of its preset. A
        picture whose file cannot be read stays as it is. Searches go on meanwhile, and an interrupted run resumes.
        A video keeps its frames, unless `frame_every` is given.
        """
        interval = FRAME_EVERY if frame_every is None else checked_interval("frame_every", frame_every)
        self._check_identities(self._pipeline)
        with self._committing(progress) as committer:
            manifest, resolution = committer.writer.snapshot.manifest, committer.pipeline.resolution
            has_old_default = manifest.began_in_format_1 and resolution.size == USUAL_SIDE
            if detail is not None:
                resolution = load_pipeline(manifest.at_resolution({"detail": detail}).config, self._registry).resolution
            elif has_old_default and manifest.preset and self._registry.find("preset", manifest.preset):
                resolution = load_pipeline(manifest.preset, self._registry).resolution
            committer.writer.publish(manifest.at_resolution(resolution.settings()))
            committer.pipeline = replace(committer.pipeline, resolution=resolution)
            outdated, intake = upkeep.outdated_pictures(committer), Intake(committer, {}, interval)
            if frame_every is None:
                outdated = read_same_frames(intake, outdated)
            found = Found([location_of(name) for name in sorted(set(outdated.values()))], [], [], [])
            report = sync(intake, found, False, self._extraction(intake, cluster, found), outdated)
            now = committer.writer.snapshot.manifest
            if report.skipped and not report.replaced and now.config != manifest.config:
                committer.writer.publish(now.model_copy(update={"config": manifest.config}))
                first = report.skipped[0]
                raise StoreError(
                    f"The resolution is unchanged, because no file could be read again: {first.path}, for one "
                    f"({first.reason})."
                )
            return report

    def verify(self) -> int:
        """Check every byte against its checksum, and return how many there are. Raises `DamagedIndexError`."""
        self._latest()
        return copies.verify(self.path)

    def backup(self, target: PathSource) -> None:
        """Copy the last commit to a new or empty folder, with nothing of removed pictures. Writers go on meanwhile."""
        with Workers(self._threads) as workers:
            backups.backup(self._snapshot(), self._pipeline, workers, index_folder(target))

    def split(self, targets: Iterable[PathSource], *, progress: ProgressCallback | None = None) -> list[int]:
        """Copy the pictures to shards of about equal size, in new or empty folders. Returns how many each has."""
        return splits.split(self._snapshot(), _folders(targets), progress or (lambda _: None))

    def merge(self, sources: PathSource | Iterable[PathSource], *, progress: ProgressCallback | None = None) -> int:
        """Add the pictures of other indexes with the same vocabulary, in one commit. Returns how many were new.

        A picture that several hold is kept once. If they hold different pictures under one id, nothing is added.
        """
        folders = _folders(sources)
        with self._committing(progress) as committer:
            added = merges.merge(committer.writer, folders, committer.progress)
        return added

    def _extraction(self, intake: Intake, cluster: Any, found: Found) -> Extraction:
        if cluster is None:
            return LocalExtraction(intake)
        from ..cluster.driver import ClusterExtraction  # Dask is an extra

        return ClusterExtraction(intake, cluster, self._registry.given, found.files)

    @contextmanager
    def _stream(self, timeout: float) -> Iterator[Stream]:
        self._check_identities(self._pipeline)
        with Workers(self._threads) as workers:
            committing = partial(self._committing, None, workers, timeout)
            yield Stream(models_of(self._snapshot()), len(self) > 0, self._pipeline, workers, committing)

    def _members(self) -> Members:
        return OneView(self._latest())

    def _snapshot(self) -> Snapshot:
        return cast(Snapshot, self._latest().snapshot)

    def _latest(self, known: Snapshot | None = None) -> Searcher:
        if not (held := self._searcher):
            raise StoreError(f"The index {self._name} is closed.")
        searcher = held[0]
        snapshot = Snapshot.latest(self.path, cast(Snapshot, searcher.snapshot) if known is None else known)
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

    @contextmanager
    def _committing(
        self, progress: ProgressCallback | None = None, shared: Workers | None = None, timeout: float | None = None
    ) -> Iterator[Committer]:
        with (
            writer.writing(self._snapshot(), self._lock_timeout if timeout is None else timeout) as writing,
            nullcontext(shared) if shared else Workers(self._threads) as workers,
        ):
            self._latest(writing.snapshot)  # another writer may have changed the resolution
            manifest = writing.snapshot.manifest
            if self._pipeline.code().keys() - manifest.code.keys():  # an earlier release recorded none
                writing.publish(manifest.model_copy(update={"code": self._pipeline.code() | manifest.code}))
            yield Committer(self._pipeline, writing, workers, progress or (lambda _: None))
        if self._searcher:
            self._latest(writing.snapshot)
        self._has_leftovers = writing.has_leftovers and not writer.delete_leftovers(self.path)
