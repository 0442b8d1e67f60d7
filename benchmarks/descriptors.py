"""The raw descriptors of a set, which spare a benchmark the extraction."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from common import index_path, kept_index, open_kept, pipeline_of, writer_of

from gridsearch_core import read_picture
from gridsearch_core.evaluation import load_set
from gridsearch_core.indexing.workers import Workers
from gridsearch_core.input.locations import digest_of, stamp_of
from gridsearch_core.pipeline.features import extracted_record
from gridsearch_core.store.entries import Entry
from gridsearch_core.store.records import Record, has_descriptors
from gridsearch_core.store.snapshot import Snapshot


def raw_store(args: argparse.Namespace, name: str, paths: Sequence[Path] = ()) -> Snapshot:
    """Of `paths`, or else of the set: its kept index if that has descriptors, or else a store beside it."""
    pipeline, path = pipeline_of(args.preset), index_path(args.work, name, args.preset)
    if path.exists():
        kept_index(args, name, args.preset, paths).close()
        kept = Snapshot.latest(path)
        if all(has_descriptors(segment.blob_names(0)) for segment in kept.segments):
            return kept

    def extract(file: Path) -> Record:
        picture = read_picture(file, longest=pipeline.resolution.longest)
        entry = Entry(str(file.resolve()), picture.size, digest_of(file), stamp_of(file))
        return extracted_record(pipeline, entry, picture)

    with open_kept(Path(f"{path}-descriptors"), args.preset) as store:
        if not len(store):
            with writer_of(store) as writer, Workers() as workers:
                writer.rewrite(workers.map(extract, paths or load_set(args.data / name).paths))
        return Snapshot.latest(store.path)


def raw_records(args: argparse.Namespace, name: str) -> list[Record]:
    return list(raw_store(args, name).records())
