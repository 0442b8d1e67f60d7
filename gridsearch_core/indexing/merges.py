"""Joining indexes that share a vocabulary, and starting one that will."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..base.errors import StoreError
from ..base.results import ProgressCallback
from ..store.copies import new_indexes, require_outside
from ..store.manifest import SegmentFiles
from ..store.records import Record
from ..store.snapshot import Snapshot
from ..store.writer import Writer
from .transfer import Selection, Transfer, absent_of, is_large, manifest_like, require_vocabulary


def create_like(target: Path, model: Snapshot) -> None:
    require_outside(target, model.folder)
    require_vocabulary(model)
    if _will_relearn(model):
        raise StoreError(
            f"The vocabulary of {model.folder} is provisional, for it has too few pictures to speak for others: add "
            "more to it first, to about 800 photographs."
        )
    with new_indexes([target]) as manifests:
        manifests.append(manifest_like(model, target))


def create_merged(target: Path, first: Snapshot, others: Sequence[Path], progress: ProgressCallback) -> None:
    require_outside(target, first.folder)
    require_vocabulary(first)
    selections = _first_copies([first, *_opened(others, target)])
    with new_indexes([target]) as manifests:
        manifests.append(manifest_like(first, target, _written(target, selections, progress), selections))


def merge(writer: Writer, folders: Sequence[Path], progress: ProgressCallback) -> int:
    target = writer.snapshot
    _, *selections = _first_copies([target, *_opened(folders, target.folder)])
    if _will_relearn(target):  # which needs the descriptors of every picture
        raise StoreError(f"The vocabulary of {target.folder} is provisional: merge it too into a new folder.")
    writer.set_absent({**absent_of(selections), **writer.absent})
    if added := _count(selections):
        # The target's own small segments are joined with the new ones, or each merge would leave one more.
        small = [not is_large(segment) for segment in target.segments]
        own = target.alive & np.repeat(np.array(small, bool), np.diff(target.firsts))
        replaced = {s.file.stored.name for s, is_small in zip(target.segments, small, strict=True) if is_small}
        staging = writer.new_staging_folder()
        writer.adopt(staging, _written(staging, [(target, own), *selections], progress), (), replaced, lambda _: None)
    else:
        writer.publish(target.manifest)
    return added


def _will_relearn(snapshot: Snapshot) -> bool:
    return snapshot.manifest.vocabulary.provisional and bool(snapshot.manifest.config["index"]["features"])


def _opened(folders: Sequence[Path], target: Path) -> list[Snapshot]:
    for folder in folders:
        require_outside(target, folder)
    return [Snapshot.latest(folder) for folder in folders]


def _count(selections: Sequence[Selection]) -> int:
    return sum(int(np.count_nonzero(wanted)) for _, wanted in selections)


def _written(folder: Path, selections: Sequence[Selection], progress: ProgressCallback) -> list[SegmentFiles]:
    return Transfer("merging", _count(selections), progress).write(folder, selections)


def _first_copies(indexes: Sequence[Snapshot]) -> list[Selection]:
    """Each picture, or all those of a file, from the first index that has it."""
    for index in indexes[1:]:
        if difference := indexes[0].manifest.mismatch(index.manifest):
            raise StoreError(
                f"Cannot merge {index.folder} with {indexes[0].folder}, because it has {difference}: only indexes that "
                "were split from one, or started like it, fit together."
            )
    firsts: dict[str, tuple[Snapshot, int, str | None]] = {}
    selections = [(index, index.alive.copy()) for index in indexes]
    for index, wanted in selections:
        for picture, entry in index.numbered_entries():
            for name in dict.fromkeys([entry.holder, entry.id]):
                holder, its_picture, digest = firsts.setdefault(name, (index, picture, entry.digest))
                if holder is index:
                    continue
                if digest != entry.digest or not (digest or _alike(holder.record(its_picture), index.record(picture))):
                    raise StoreError(
                        f"Nothing was merged, because {name} is one picture in {holder.folder} and another in "
                        f"{index.folder}: remove it from one of them."
                    )
                wanted[picture] = False
                break
    return selections


def _alike(one: Record, other: Record) -> bool:
    """Pictures that were added from memory have no digest, so all that is stored of them is compared."""
    columns = [{name: rows for name, rows in record.columns.items() if len(rows)} for record in (one, other)]
    return (
        one.entry.size == other.entry.size
        and columns[0].keys() == columns[1].keys()
        and all(np.array_equal(rows, columns[1][name]) for name, rows in columns[0].items())
        and all(one.blobs[name]() == other.blobs[name]() for name in one.blobs.keys() & other.blobs.keys())
    )
