"""Reading again the features that came with a picture of the index, which cannot be extracted from its pixels."""

from ..base.errors import QueryError
from ..pipeline.features import kept_vectors, stored_points
from ..pipeline.precomputed import Precomputed, precomputed_in
from ..pipeline.stages import Pipeline
from ..store.records import PIXELS, vectors_blob
from ..store.segment import Segment
from ..store.segment_reader import SegmentReader


def stored_features(pipeline: Pipeline, segment: SegmentReader, number: int) -> Precomputed:
    """Its `picture` is its id, if the index has its pixels."""
    entry, name = segment.entries[number], precomputed_in(pipeline)[0]
    if not isinstance(segment, Segment):
        raise QueryError(f"The features of {entry.id} are on another machine: give them as `Precomputed`.")
    (record,) = segment.records([number])
    if vectors_blob(name) not in record.blobs:
        raise QueryError(
            f"The index has dropped the vectors of {entry.id}, because 'index.keep_descriptors' is not set: give them "
            "as `Precomputed`."
        )
    points, zoom = stored_points(record, name), max(entry.size) / max(record.working_size)
    lacks = pipeline.features[name].extractor.words("lacks")
    return Precomputed(
        points.xy * zoom,
        kept_vectors(record, name),
        entry.size,
        entry.id if PIXELS in record.blobs else None,
        None if "scale" in lacks else points.scale * zoom,
        None if "angle" in lacks else points.angle,
    )
