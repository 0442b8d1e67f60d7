"""Tentative matches from words alone."""

import zlib
from collections.abc import Mapping

import numpy as np

from gridsearch_core.plugin import Array, Collection, Example, Field, Matches, Postings, Query, Rows, ranges

_MAX_PAIRS_PER_WORD = 8  # of the query's features with one word, only this many give matches


def key_of(field: Field, example: Example) -> str:
    """Names an example alike in all shards."""
    return f"{field.name} {zlib.crc32(example.features[field.features].points.xy.tobytes())}"


def word_counts(field: Field, query: Query) -> Mapping[str, Array]:
    """A shard's statistics: for each row of each example, how many stored rows have its term, and then all rows."""
    counts = {}
    for example in (each for each in query.positives if field.name in each.rows and each.rows[field.name].cell is None):
        own = np.append(list_lengths(field, example.rows[field.name].term), field.total_rows)
        counts[f"word counts {key_of(field, example)}"] = own.astype(np.float32)
    return counts


def counts_in_all(collection: Collection, field: Field, example: Example) -> Array | None:
    """The sum of the shards' `word_counts`, if there is one."""
    return collection.statistics.get(f"word counts {key_of(field, example)}") if collection.is_shard else None


def list_lengths(field: Field, terms: Array) -> Array:
    return sum((lists.stops - lists.starts for lists in field.lists(terms)), np.zeros(len(terms)))


def postings_by_picture(field: Field, terms: Array) -> Postings:
    found = field.postings(terms)
    order = np.argsort(found.picture, kind="stable")
    return Postings(found.asked[order], found.picture[order], found.row[order])


def word_matches(
    field: Field, example: int, rows: Rows, terms: Array, found: Postings, counts: Array | None
) -> Matches:
    """Every pair of a query feature and a stored row with the same word, rare words weighing more.

    `counts` are those of all shards, for `rows`.
    """
    order = np.argsort(rows.term, kind="stable")
    starts = rows.term[order].searchsorted(terms)[found.asked]
    stops = np.minimum(rows.term[order].searchsorted(terms, "right")[found.asked], starts + _MAX_PAIRS_PER_WORD)
    posting = np.repeat(np.arange(len(starts)), stops - starts)
    row = order[ranges(starts, stops)]
    total, having = (
        (field.total_rows, np.bincount(found.asked)[found.asked[posting]])
        if counts is None
        else (counts[-1], counts[row])
    )
    rarity = np.log1p(total / having).astype(np.float32)
    return Matches(field, example, rows.features()[row], found.picture[posting], found.row[posting], rarity)
