"""A copy of one commit that holds nothing of removed pictures. A writer may go on meanwhile."""

from collections.abc import Iterator
from pathlib import Path

from ..pipeline.stages import Pipeline
from ..store.absent import for_copy, write_absent
from ..store.copies import copy_file, new_indexes, require_outside
from ..store.files import explained
from ..store.manifest import SegmentFiles
from ..store.snapshot import Snapshot
from ..store.writer import Writer, write_segments
from .commit import Committer
from .workers import Workers


def backup(snapshot: Snapshot, pipeline: Pipeline, workers: Workers, target: Path) -> None:
    require_outside(target, snapshot.folder)
    manifest, vocabulary = snapshot.manifest, snapshot.manifest.vocabulary
    with new_indexes([target], "backup") as manifests, explained(f"write the backup {target}"):
        if _tells_of_removed(snapshot, pipeline):
            committer = Committer(pipeline, Writer(snapshot, target), workers, lambda _: None)
            records = sorted(snapshot.records(), key=lambda record: record.entry.id)
            models, vocabulary = committer.train(records, 1.0)
            segments = tuple(write_segments(target, committer.encoded(records, models, vocabulary), manifest.format))
        else:
            if file := snapshot.vocabulary_file:
                copy_file(file, target / file.stored.name)
            segments = tuple(_segments(snapshot, target))
        absent = write_absent(target, for_copy(snapshot.absent, (entry.digest for entry in snapshot.entries())))
        manifests.append(manifest.model_copy(update={"vocabulary": vocabulary, "segments": segments, "absent": absent}))


def _tells_of_removed(snapshot: Snapshot, pipeline: Pipeline) -> bool:
    """Whether the vocabulary does. The words of a small collection are little more than its pictures' features."""
    vocabulary = snapshot.manifest.vocabulary
    if not vocabulary.provisional:
        return not (len(snapshot) or vocabulary.shared)
    return sum(map(snapshot.feature_count, pipeline.features)) < vocabulary.learned_from + vocabulary.added_since


def _segments(snapshot: Snapshot, target: Path) -> Iterator[SegmentFiles]:
    for slot, (segment, files) in enumerate(zip(snapshot.segments, snapshot.manifest.segments, strict=True)):
        if files.deleted:
            yield from write_segments(target, segment.records(snapshot.alive_in(slot)), snapshot.manifest.format)
        else:
            for file in filter(None, (segment.file, segment.blob_file)):
                copy_file(file, target / file.stored.name)
            yield files
