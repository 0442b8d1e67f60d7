"""Query expansion from verified regions (Chum et al., 2007)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pydantic

from gridsearch_core.plugin import Box, Candidate, Context, Features, Field, Query, Reranker

from ..scorers.match_information import T


class QueryExpansion(Reranker):
    """Searches again with the features inside the matches' boxes, carried back into the query's frame."""

    regions: int = pydantic.Field(8, ge=1, le=100)
    features: int = pydantic.Field(200, ge=1, le=10_000)
    """At most this many from each region."""

    def needs(self) -> set[str]:
        return {"matches", "transforms", "decoding"}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        sources = [c for c in candidates if c.match and c.transform is not None][: self.regions]
        if not sources:
            return list(candidates)
        field, outline = context.scores.matches[0].field, query.positives[0].outline
        features = Features.concatenate([self._region(field, source, outline) for source in sources])
        again = context.search(replace(query, positives=(context.example(outline, {field.features: features}),)))
        best = {c.picture: c for c in candidates}
        used = {c.picture for c in sources}
        for c in again:
            if c.picture in used:
                continue
            old = best.get(c.picture)
            score = T.get("qe", 1.0) * c.score + (old.score if old else 0)
            best[c.picture] = replace(old if old and old.score > c.score else c, score=score)
        top = max(c.score for c in best.values())
        return [replace(c, score=c.score + top) for c in sources] + sorted(
            (c for c in best.values() if c.picture not in used), key=lambda c: -c.score
        )

    def _region(self, field: Field, source: Candidate, outline: Box) -> Features:
        assert source.transform is not None and field.quantizer
        row = np.arange(field.row_counts[source.picture])
        picture = np.full(len(row), source.picture)
        points = field.points(picture, row).transformed(np.linalg.inv(source.transform))
        row = np.flatnonzero(points.inside(outline))[: self.features]
        points = points[row]
        vectors = field.quantizer.decode(field.codes(picture[row], row), field.model)
        return Features(replace(points, polarity=points.polarities() ^ source.swapped), vectors)
