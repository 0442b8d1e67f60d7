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
    features: int = pydantic.Field(1200, ge=1, le=100_000)
    rounds: int = pydantic.Field(1, ge=1, le=10)

    def needs(self) -> set[str]:
        return {"matches", "transforms", "decoding"}

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        field, outline = context.scores.matches[0].field, query.positives[0].outline
        best = {c.picture: c for c in candidates}
        total = {c.picture: c.score for c in candidates}
        used = []
        for _ in range(self.rounds):
            pool = [
                c
                for c in sorted(best.values(), key=lambda c: -total[c.picture])
                if c.score > T.get("src", 40) and c.picture not in used
            ]
            if not pool:
                break
            if T.get("spread") and len(pool) > self.regions:
                pool = pool[: T["spread"] * self.regions]
                sources = [pool[i] for i in np.linspace(0, len(pool) - 1, self.regions).astype(int)]
            else:
                sources = pool[: self.regions]
            used += [c.picture for c in sources]
            each = min(self.features // len(sources), T.get("each", 400))
            features = Features.concatenate([self._region(field, source, outline, each) for source in sources])
            again = context.search(replace(query, positives=(context.example(outline, {field.features: features}),)))
            for c in again:
                if c.picture in used:
                    continue
                old = best.get(c.picture)
                total[c.picture] = total.get(c.picture, 0) + T.get("w", 1.0) * c.score
                if not (old and old.score > c.score):
                    best[c.picture] = c
        for c in candidates:
            if c.score > T.get("keep", 40):
                total[c.picture] = c.score + 1e5
        for p in used:
            total[p] += 1e4
        return sorted((replace(c, score=total[c.picture]) for c in best.values()), key=lambda c: -c.score)

    def _region(self, field: Field, source: Candidate, outline: Box, count: int) -> Features:
        assert source.transform is not None and field.quantizer
        row = np.arange(field.row_counts[source.picture])
        picture = np.full(len(row), source.picture)
        back = np.linalg.inv(source.transform)
        points = field.points(picture, row)
        size = max(outline[2], outline[3]) / np.sqrt(abs(np.linalg.det(back[:2, :2])))
        x, y = (points.xy @ back[:2, :2].T + back[:2, 2]).T
        m = T.get("margin", 0) * max(outline[2], outline[3])
        row = np.flatnonzero(
            (x > -m)
            & (y > -m)
            & (x < outline[2] + m)
            & (y < outline[3] + m)
            & (points.scale < T.get("big", 0.15) * size)
        )[:count]
        points = points[row].transformed(back)
        vectors = field.quantizer.decode(field.codes(picture[row], row), field.model)
        return Features(replace(points, polarity=points.polarities() ^ source.swapped), vectors)
