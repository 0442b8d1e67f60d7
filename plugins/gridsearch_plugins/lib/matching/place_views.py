"""What active query sensing learns offline: each place's distinctive views, and a classifier of the viewing angle."""

import math
from dataclasses import dataclass

import numpy as np

from gridsearch_core.plugin import Array, Collection, Field, PluginError, ranges


@dataclass(frozen=True)
class PlaceViews:
    """Angles are rounded to one of several evenly spaced directions."""

    place: Array
    """(pictures,): the number of each picture's place, or -1 if it lacks a place or an angle."""
    direction: Array
    """(pictures,)."""
    distinctiveness: Array
    """(places, directions): -inf where a place has no view."""
    terms: Array
    """Ascending."""
    log_likelihood: Array
    """(terms, directions): log P(term | direction)."""

    def classify(self, terms: Array) -> Array:
        """P(direction | terms) by naive Bayes."""
        known = self.log_likelihood[self.terms.searchsorted(np.intersect1d(terms, self.terms))]
        # A picture's terms are far from independent, so n of them count as the square root of n.
        logits = known.sum(axis=0) / math.sqrt(max(1, len(known)))
        odds = np.exp(logits - logits.max())
        return np.asarray(odds / odds.sum())


def learn_views(collection: Collection, field: Field, place_key: str, angle_key: str, directions: int) -> PlaceViews:
    place, direction = _labels(collection, field.alive, place_key, angle_key, directions)
    pictures, places = np.flatnonzero(place >= 0), int(place.max()) + 1
    counts = field.row_counts[pictures]
    picture = np.repeat(pictures, counts)
    terms, term = np.unique(field.terms(picture, ranges(np.zeros_like(counts), counts)), return_inverse=True)
    picture, term = np.divmod(np.unique(picture * len(terms) + term), max(1, len(terms)))  # once in each picture

    # A view is as distinctive as the sum of its terms' idf, counted over places.
    places_with = np.bincount(np.unique(term * places + place[picture]) // places, minlength=len(terms))
    own = np.bincount(picture, np.log(places / places_with)[term], len(place))
    distinctiveness = np.full((places, directions), -np.inf)
    np.maximum.at(distinctiveness, (place[pictures], direction[pictures]), own[pictures])

    seen = np.bincount(term * directions + direction[picture], minlength=len(terms) * directions)
    smoothed = seen.reshape(-1, directions) + 1
    return PlaceViews(place, direction, distinctiveness, terms, np.log(smoothed / smoothed.sum(axis=0), dtype="f4"))


def _labels(collection: Collection, alive: Array, place_key: str, angle_key: str, directions: int) -> Array:
    numbers: dict[str, int] = {}
    labels = np.full((2, len(alive)), -1)
    for picture in np.flatnonzero(alive).tolist():
        metadata = collection.metadata(picture)
        if "" in (place := metadata.get(place_key, ""), angle := metadata.get(angle_key, "")):
            continue
        try:
            direction = round(float(str(angle)) * directions / 360) % directions
        except (ValueError, OverflowError):
            raise PluginError(
                f"The '{angle_key}' of {collection.id(picture)} must be a number of degrees, not {angle!r}."
            ) from None
        labels[:, picture] = numbers.setdefault(str(place), len(numbers)), direction
    return labels
