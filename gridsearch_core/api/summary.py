"""The figures of an index."""

from ..base.results import IndexInfo
from ..indexing.vocabulary import SETTLED_FEATURES
from ..pipeline.stages import Pipeline
from ..search.filters import metadata_keys
from ..store.segment_reader import SegmentReader
from ..store.view import View

# Lists this many times as long as intended take as long to scan as all the rest of a search.
_OUTGROWN = 6


def summary(pipeline: Pipeline, snapshot: View[SegmentReader]) -> IndexInfo:
    manifest = snapshot.manifest
    features = sum(snapshot.feature_count(name) for name in pipeline.features)
    frames, videos = 0, set[str | None]()
    for first, entries in zip(snapshot.firsts, (segment.entries for segment in snapshot.segments), strict=False):
        own = entries.is_frame & snapshot.alive[first : first + len(entries)]
        frames, videos = frames + int(own.sum()), videos | entries.videos(own)
    return IndexInfo(
        path=snapshot.name,
        format_version=manifest.format,
        pictures=len(snapshot),
        videos=len(videos),
        frames=frames,
        features=features,
        segments=len(manifest.segments),
        index_bytes=len(manifest.to_bytes()) + sum(files.arrays.size for files in manifest.segments),
        vocabulary_bytes=manifest.vocabulary.file.size if manifest.vocabulary.file else 0,
        kept_bytes=sum(files.blobs.size for files in manifest.segments if files.blobs),
        provisional=manifest.vocabulary.provisional,
        outgrown=features > _OUTGROWN * max(manifest.vocabulary.learned_from, SETTLED_FEATURES),
        metadata_keys=metadata_keys(snapshot),
        config=pipeline.settings(),
    )
