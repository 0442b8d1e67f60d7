"""A stored picture, or a box in it, as a query of its own index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..base.errors import ConfigError
from ..base.results import Box
from ..pipeline.features import extract, make_example
from ..pipeline.resolution import USUAL_SIDE
from ..pipeline.stages import Pipeline
from ..plugin import Candidate, Features, Query
from ..search.ranking import Ranking, Timings
from ..search.searcher import Searcher
from .links import moved, whole

_FEATURES = 1400
_PIXELS_SIDE = 200  # rerankers compare pictures at a smaller size still
# Above this, a picture's features are stored tile by tile, and not strongest first.
_TILED = 1.5 * USUAL_SIDE
_HOPELESS = 0.005
_STRONGEST, _NEAR = 30, 0.065  # pairs, and how far one may lie from its place as a share of the query
# Where a shared word is all that pairs two points, whole pictures reach about 20 agreeing pairs by accident.
_FEWEST_BARE_PAIRS = 25


@dataclass(frozen=True)
class Probe:
    """A query that is ready to run."""

    ranking: Ranking
    to_example: Array
    """3x3, from its picture's working pixels."""
    points: Array
    """(n, 2): where its features are in the picture."""
    fewest_pairs: int

    def among(self, wanted: Array, count: int) -> list[Candidate]:
        """Only the best `count` of the pictures in the mask `wanted` are verified."""
        scores, kept = self.ranking.scores, wanted[self.ranking.scores.picture]
        scores = replace(scores, picture=scores.picture[kept], cell=scores.cell[kept], value=scores.value[kept])
        ranking = replace(self.ranking, scores=scores)
        return self._placed(ranking.reranked(ranking.locate(count), Timings(), _HOPELESS))

    def backing(self, found: Candidate) -> float:
        """The share of the strongest tentative pairs with a picture that agree with its transform.

        It is low where two pictures are only built of like parts, such as rows of windows: some of those line up under
        any shift, and the rest point elsewhere.
        """
        assert found.transform is not None
        matches = self.ranking.scores.matches[0]
        own, _ = matches.in_pictures(np.array([found.picture]))
        own = own[np.argsort(-matches.weight[own], kind="stable")[:_STRONGEST]]
        back = moved(matches.field.points(matches.picture[own], matches.row[own]).xy, np.linalg.pinv(found.transform))
        off = np.linalg.norm(back - self.points[matches.feature[own]], axis=1)
        return float(np.mean(off < _NEAR * np.ptp(self.points, axis=0).max()))

    def _placed(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those with a transform. That and the pairs then start from the picture, in place of the example."""
        zoom, shift = self.to_example[0, 0], self.to_example[:2, 2]
        return [
            replace(
                one,
                transform=one.transform @ self.to_example,
                pairs=np.hstack([(one.pairs[:, :2] - shift) / zoom, one.pairs[:, 2:]]),
            )
            for one in candidates
            if one.transform is not None and one.pairs is not None and len(one.pairs) >= self.fewest_pairs
        ]


class Prober:
    """Threads can share it."""

    def __init__(self, searcher: Searcher, pipeline: Pipeline) -> None:
        """`pipeline` is from `for_grouping`."""
        self._pipeline, self._models = pipeline, searcher.models
        self.collection = searcher.collection()
        self._field = self.collection.fields[self._pipeline.scorers[0].component.field]
        self.sizes = self._field.sizes
        has_distances = "distances" in pipeline.features[self._field.features].quantizer.words("provides")
        self._fewest_pairs = 1 if has_distances else _FEWEST_BARE_PAIRS

    def probe(self, picture: int, box: Box | None = None) -> Probe | None:
        """None if there is nothing to search with."""
        pipeline, name = self._pipeline, self._field.features
        box = box or whole(self.sizes[picture])
        side = _PIXELS_SIDE if decodes(pipeline) else USUAL_SIDE
        (crop,) = self.collection.crops([picture], [box], side)
        x0, y0, x1, y1 = box = crop.box if crop else box
        zoom = crop.pixels.shape[1] / (x1 - x0) if crop else 1.0
        to_example = np.array([[zoom, 0, -x0 * zoom], [0, zoom, -y0 * zoom], [0, 0, 1]])
        if decodes(pipeline):
            stored = self._decoded(picture, box)
            points = stored.points
            moved = replace(points, xy=((points.xy - (x0, y0)) * zoom).astype(np.float32), scale=points.scale * zoom)
            features = Features(moved, stored.vectors)
        elif crop:
            features = extract(pipeline, crop.pixels, None, False)[name][:_FEATURES]
        else:
            return None
        outline = 0.0, 0.0, (x1 - x0) * zoom, (y1 - y0) * zoom
        example = make_example(pipeline, self._models, outline, {name: features}, crop.pixels if crop else None)
        ranking = Ranking.of(pipeline, self._models, Query((example,)), self.collection, Timings())
        return Probe(ranking, to_example, features.points.xy / zoom + (x0, y0), self._fewest_pairs) if ranking else None

    def _decoded(self, picture: int, box: Box) -> Features:
        field, rows = self._field, np.arange(self._field.row_counts[picture])
        pictures = np.full(len(rows), picture)
        rows = rows[np.unique(field.feature_numbers(pictures, rows), return_index=True)[1]]
        points = field.points(pictures[: len(rows)], rows)
        chosen = np.flatnonzero(points.inside(box))
        if self.sizes[picture].max() > _TILED:
            chosen = chosen[np.argsort(-points.scale[chosen], kind="stable")]
        if not len(chosen := chosen[:_FEATURES]):
            return Features(points[chosen], np.zeros((0, 0), np.float32))
        with self._pipeline.features[field.features].quantizer.running() as quantizer:
            vectors = quantizer.decode(field.codes(pictures[: len(chosen)], rows[chosen]), field.model)
        return Features(points[chosen], vectors)


def for_grouping(pipeline: Pipeline) -> Pipeline:
    """With only the first scorer that matches points, and the rerankers that judge its matches.

    Slow rerankers are left out, since every picture is a query.
    """
    pipeline = pipeline.quick()
    scorers = [stage for stage in pipeline.scorers if "matches" in stage.words("provides")][:1]
    provided = {word for stage in pipeline.rerankers for word in stage.words("provides")}
    if not scorers or "transforms" not in provided:
        raise ConfigError(
            "This pipeline cannot find groups: that needs a scorer which matches points, and a reranker which fits "
            "a transform to them. The preset 'default' has both."
        )
    field = scorers[0].component.field
    # One that decodes the features of hits searches with them. Here each hit is a query anyway.
    rerankers = [
        stage
        for stage in pipeline.rerankers
        if getattr(stage.component, "field", field) == field and "decoding" not in stage.words("needs")
    ]
    return replace(pipeline, scorers=scorers, rerankers=rerankers).for_queries()


def decodes(pipeline: Pipeline) -> bool:
    """Whether stored rows give their features back. If not, these are extracted again from the stored pixels."""
    return all("decoding" in chain.quantizer.words("provides") for chain in pipeline.features.values())
