"""The paper's score, equations 2 to 5."""

from collections.abc import Mapping, Sequence

import numpy as np
import pydantic

from gridsearch_core.plugin import Array, Collection, Example, Field, Query, Scorer, Scores

from ..lib.matching.information import information
from ..lib.matching.shared_words import counts_in_all, postings_by_picture, word_counts, word_matches

# With no sigma given, one word shared with the query multiplies a cell's odds by e to this power, whatever the
# query's size. A fixed sigma cannot do that: one shared word moves the intersection by about 1 / |Q|.
_EVIDENCE_PER_WORD = 2.0
_MAX_MASS = 1024  # heavier cells with no shared word score as one of this mass does


class _Overlap:
    """The histogram of some examples, and its intersection with every cell that shares a word with it."""

    def __init__(self, examples: Sequence[Example], field: Field) -> None:
        rows = [example.rows[field.name] for example in examples if field.name in example.rows]
        terms = np.concatenate([np.zeros(0, np.int64), *(part.term.astype(np.int64) for part in rows)])
        self.terms, inverse = np.unique(terms, return_inverse=True)
        # The mean, so that several examples weigh as one does.
        totals = np.bincount(inverse, np.concatenate([np.zeros(0), *(part.weights() for part in rows)]))
        heights = totals / max(1, len(rows))
        self.mass = float(heights.sum())

        self.found = found = postings_by_picture(field, self.terms)
        weights = field.weights(found.picture, found.row)
        places = found.picture << 32 | field.cells(found.picture, found.row)
        self.places, place = np.unique(places, return_inverse=True)
        bins, in_bin = np.unique(place * len(heights) + found.asked, return_inverse=True)
        bin_place, bin_term = np.divmod(bins, max(1, len(heights)))
        shared = np.minimum(np.bincount(in_bin, weights), heights[bin_term])
        self.shared = np.bincount(bin_place, shared, len(self.places))
        self.by_chance = np.array([np.minimum(weights, heights[found.asked]).sum(), _total_mass(field, weights)])
        """What all rows of the collection add to the intersection, and their mass."""

    def intersection(self, places: Array, masses: Array) -> Array:
        shared = np.zeros(len(places))
        shared[places.searchsorted(self.places)] = self.shared
        return self.normalized(shared, masses)

    def normalized(self, shared: Array, masses: Array) -> Array:
        """Equation 2, with the union as the two masses less what they share."""
        return np.asarray(shared / np.maximum(np.maximum(masses, shared) + self.mass - shared, 1e-9))


def _total_mass(field: Field, some_weights: Array) -> float:
    return field.total_rows * float(some_weights.mean()) if len(some_weights) else 0.0


class MutualInformation(Scorer):
    """Scores each cell by its histogram's intersection with the positive and the negative queries."""

    sigma: float | None = pydantic.Field(None, gt=0)
    """The width of the kernel in equation 5. None sets it from the size of the query."""
    prior: float = pydantic.Field(0.01, gt=0, lt=1)
    """p(Q+) in equation 4. No cell scores more than -log(prior)."""

    def provides(self) -> set[str]:
        return {"matches"}

    def shard_statistics(self, query: Query, collection: Collection) -> Mapping[str, Array]:
        field = collection.fields[self.field]
        return {f"shared words {self.field}": _Overlap(query.positives, field).by_chance, **word_counts(field, query)}

    def score(self, query: Query, collection: Collection, so_far: Scores | None) -> Scores:
        field = collection.fields[self.field]
        positive, negative = _Overlap(query.positives, field), _Overlap(query.negatives, field)
        sharpness = 1 / (2 * self.sigma**2) if self.sigma else _EVIDENCE_PER_WORD * positive.mass

        def score_of(margin: Array) -> Array:
            """Equation 5, from NHI(G, Q+) - NHI(G, Q-)."""
            return information(sharpness * margin, self.prior)

        places = np.union1d(positive.places, negative.places)
        picture, cell = places >> 32, places & 0xFFFFFFFF
        masses = field.masses(picture, cell).astype(np.int64)
        if negative.mass:
            against, background = negative.intersection(places, masses), np.zeros(1)
        else:
            # The collection is the negative: a cell must beat what one of its mass shares with the query by chance.
            shared, total = positive.by_chance.tolist()
            if collection.is_shard and query.positives[0].number is not None:
                shared, total = collection.statistics[f"shared words {self.field}"].tolist()

            def by_chance(mass: Array) -> Array:
                return positive.normalized(np.minimum(mass * (shared / max(1.0, total)), positive.mass), mass)

            against, background = by_chance(masses), np.minimum(score_of(-by_chance(np.arange(_MAX_MASS))), 0)
        value = score_of(positive.intersection(places, masses) - against) - background.take(masses, mode="clip")
        wanted = np.isin(picture, positive.found.picture)
        matches = tuple(
            word_matches(
                field,
                number,
                example.rows[field.name],
                positive.terms,
                positive.found,
                counts_in_all(collection, field, example),
            )
            for number, example in enumerate(query.positives)
            if field.name in example.rows and example.rows[field.name].cell is None
        )
        return Scores(field, picture[wanted], cell[wanted], value[wanted], ((field, background),), matches)
