"""Stages that fit anything and do nothing, to come after the component under test."""

import numpy as np

from ..plugin import (
    Array,
    Candidate,
    Codes,
    Collection,
    Grid,
    Localizer,
    Model,
    Points,
    Quantizer,
    Query,
    RegionalFeature,
    Rows,
    Scorer,
    Scores,
)


class OneTerm(Quantizer):
    def encode(self, vectors: Array, model: Model, is_query: bool) -> Codes:
        return Codes(np.zeros(len(vectors), np.int64))


class SameRows(RegionalFeature):
    features: str

    def bundle(self, pixels: Array | None, points: Points | None, codes: Codes | None, grid: Grid) -> Rows:
        assert codes is not None
        return Rows(codes.term, codes.feature, codes.payload)


class NoScores(Scorer):
    def score(self, query: Query, collection: Collection, so_far: Scores | None) -> Scores:
        nothing = np.zeros(0, np.int64)
        return Scores(collection.fields[self.field], nothing, nothing, np.zeros(0, np.float32))


class NoBoxes(Localizer):
    def locate(self, scores: Scores, count: int) -> list[Candidate]:
        return []


STAND_INS = {"quantizer": OneTerm, "regional_feature": SameRows, "scorer": NoScores, "localizer": NoBoxes}
