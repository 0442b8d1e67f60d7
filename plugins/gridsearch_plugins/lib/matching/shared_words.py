"""Tentative matches from words alone."""

import numpy as np

from gridsearch_core.plugin import Array, Field, Matches, Postings, Rows, ranges

_MAX_PAIRS_PER_WORD = 8  # of the query's features with one word, only this many give matches


def postings_by_picture(field: Field, terms: Array) -> Postings:
    found = field.postings(terms)
    order = np.argsort(found.picture, kind="stable")
    return Postings(found.asked[order], found.picture[order], found.row[order])


def word_matches(field: Field, example: int, rows: Rows, terms: Array, found: Postings) -> Matches:
    """Every pair of a query feature and a stored row with the same word, rare words weighing more."""
    order = np.argsort(rows.term, kind="stable")
    starts = rows.term[order].searchsorted(terms)[found.asked]
    stops = np.minimum(rows.term[order].searchsorted(terms, "right")[found.asked], starts + _MAX_PAIRS_PER_WORD)
    posting = np.repeat(np.arange(len(starts)), stops - starts)
    rarity = np.log1p(field.total_rows / np.bincount(found.asked)[found.asked[posting]]).astype(np.float32)
    feature = rows.features()[order[ranges(starts, stops)]]
    return Matches(field, example, feature, found.picture[posting], found.row[posting], rarity)
