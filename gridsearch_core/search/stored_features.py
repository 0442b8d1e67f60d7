"""Reading again the features that came with a picture of the index, which cannot be extracted from its pixels."""

from dataclasses import dataclass

from ..base.arrays import Array
from ..base.errors import QueryError
from ..pipeline.features import kept_vectors, stored_points
from ..pipeline.precomputed import precomputed_in
from ..pipeline.stages import Pipeline
from ..store.records import PIXELS, vectors_blob
from ..store.segment import ArraySegment, Segment


@dataclass(frozen=True)
class StoredFeatures:
    """The fields of `Precomputed`."""

    xy: Array
    vectors: Array
    size: tuple[int, int]
    picture: str | None
    """Its id, if the index has its pixels."""
    scale: Array | None
    angle: Array | None


def stored_features(pipeline: Pipeline, segment: ArraySegment, number: int) -> StoredFeatures:
    entry, name = segment.entries[number], precomputed_in(pipeline)[0]
    assert isinstance(segment, Segment)
    (record,) = segment.records([number])
    if vectors_blob(name) not in record.blobs:
        raise QueryError(
            f"The index has dropped the vectors of {entry.id}, because 'index.keep_descriptors' is not set: give them "
            "as `Precomputed`."
        )
    points, zoom = stored_points(record, name), max(entry.size) / max(record.working_size)
    lacks = pipeline.features[name].extractor.words("lacks")
    return StoredFeatures(
        points.xy * zoom,
        kept_vectors(record, name),
        entry.size,
        entry.id if PIXELS in record.blobs else None,
        None if "scale" in lacks else points.scale * zoom,
        None if "angle" in lacks else points.angle,
    )
