"""Active query sensing: which way to turn for a second photo that is easier to recognise."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Candidate, Collection, Context, Query, Reranker

from ..lib.matching.place_views import PlaceViews, learn_views

_DOUBT = 0.2  # the share of a place's belief that matching leaves for the classifier to decide alone


class ViewSuggestion(Reranker):
    """Notes on the first hit the query's likely `angle`, and the `turn` to a more distinctive view. Keeps the order."""

    field: str = "words"
    place_key: str = "place"
    angle_key: str = "angle"
    directions: int = pydantic.Field(8, ge=2, le=360)
    """Angles and turns are rounded to this many steps of the circle."""
    places: int = pydantic.Field(5, ge=1)
    """How many of the best places vote."""
    predictor: Literal["classifier", "matching", "both"] = "both"
    """What predicts the query's angle."""

    def shortlist(self, collection: Collection) -> int:
        return self.places * self.directions

    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        collection, example = context.collection, query.positives[0]
        labels = (collection.metadata(candidate.picture) for candidate in candidates)
        if self.field not in example.rows or all(
            "" in (m.get(self.place_key, ""), m.get(self.angle_key, "")) for m in labels
        ):
            return list(candidates)
        field, keys = collection.fields[self.field], (self.place_key, self.angle_key, self.directions)
        views = field.remember((PlaceViews, keys), lambda: learn_views(collection, field, *keys))
        pictures = np.array([c.picture for c in candidates if views.place[c.picture] >= 0], int)
        if not len(pictures):
            return list(candidates)
        places, beliefs = self.beliefs(views, pictures, example.rows[self.field].term)
        step = 360 / self.directions
        angle, turn = beliefs.sum(axis=0).argmax(), turn_votes(views.distinctiveness[places], beliefs).argmax()
        notes = {"angle": int(angle) * step, "turn": 180 - (180 - int(turn) * step) % 360}
        return [replace(candidates[0], notes={**candidates[0].notes, **notes}), *candidates[1:]]

    def beliefs(self, views: PlaceViews, ranked: Array, terms: Array) -> tuple[Array, Array]:
        """The best places, and for each P(direction of the query | it shows that place)."""
        ranked = ranked[: self.places * self.directions]
        place = views.place[ranked]
        places = place[np.sort(np.unique(place, return_index=True)[1])[: self.places]]
        beliefs = np.ones((len(places), self.directions))
        if self.predictor != "classifier":
            voter, rank = np.nonzero(places[:, None] == place)
            matched = np.zeros_like(beliefs)
            np.add.at(matched, (voter, views.direction[ranked[rank]]), 1 / (1 + rank))
            beliefs *= (1 - _DOUBT) * matched / matched.sum(axis=1, keepdims=True) + _DOUBT / self.directions
        if self.predictor != "matching":
            beliefs *= views.classify(terms)
        return places, beliefs / beliefs.sum(axis=1, keepdims=True)


def turn_votes(distinctiveness: Array, beliefs: Array) -> Array:
    """Votes by turn. Each place shares one vote among the query's directions, and from each turns to its best view.

    The view that the user already has does not count, so from its best view a place turns to its second best.
    """
    steps = np.arange(distinctiveness.shape[1])
    after = distinctiveness[:, (steps[:, None] + steps) % len(steps)]  # (place, direction, turn)
    after[..., 0] = -np.inf
    return np.bincount(after.argmax(axis=2).ravel(), (beliefs * np.isfinite(after.max(axis=2))).ravel(), len(steps))
