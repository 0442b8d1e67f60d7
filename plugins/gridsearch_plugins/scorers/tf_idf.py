"""Whole pictures as tf-idf vectors, scored incrementally through the inverted file (Nistér and Stewénius, 2006)."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from gridsearch_core.plugin import (
    Array,
    Collection,
    Field,
    Matches,
    PostingLists,
    Query,
    Rows,
    Scorer,
    Scores,
    kernel,
    ranges,
)

from ..lib.matching.shared_words import counts_in_all, list_lengths, postings_by_picture, word_counts, word_matches

_ROW_BITS = PostingLists.ROW_BITS
_PICTURES_AT_ONCE = 512  # bounds the memory that listing the terms takes


class TfIdf(Scorer):
    """Scores each picture by 1 - |q - d|^p / 2, for tf-idf vectors q and d of unit length."""

    norm: Literal["l1", "l2"] = "l1"

    def needs(self) -> set[str]:
        return {"points"}

    def provides(self) -> set[str]:
        return {"matches"}

    def shard_statistics(self, query: Query, collection: Collection) -> Mapping[str, Array]:
        return word_counts(collection.fields[self.field], query)

    def score(self, query: Query, collection: Collection, so_far: Scores | None) -> Scores:
        field, power = collection.fields[self.field], 1 if self.norm == "l1" else 2
        known, all_idf, lengths = field.remember(("tf-idf", power), lambda: _statistics(field, power))
        examples = {n: each.rows[field.name] for n, each in enumerate(query.positives) if field.name in each.rows}
        asked = np.concatenate([known[:0], *(rows.term.astype(np.int64) for rows in examples.values())])
        terms, counts = np.unique(asked[np.isin(asked, known)], return_counts=True)
        idf = all_idf[known.searchsorted(terms)]
        heights = counts * idf / (np.linalg.norm(counts * idf, power) or 1)
        similarity = np.zeros(len(lengths))
        for lists in field.lists(terms):
            own, where = slice(lists.first_picture, None), (lists.starts, lists.stops, lists.postings)
            _add_shared(*where, heights, idf, lengths[own], power, similarity[own])
        picture = np.flatnonzero(similarity * field.allowed)
        # Half in the first cell and half in the last, so that on any grid the best box is the whole picture.
        corners = (field.grid_shapes[picture].prod(axis=1, keepdims=True) - 1) * [0, 1]
        matches = tuple(
            _matches(field, number, rows, counts_in_all(collection, field, query.positives[number]))
            for number, rows in examples.items()
        )
        return Scores(field, picture.repeat(2), corners.ravel(), similarity[picture].repeat(2) / 2, (), matches)


def _statistics(field: Field, power: int) -> tuple[Array, Array, Array]:
    """The stored terms, their idf, and the length of each picture's vector."""
    terms, lengths = np.zeros(0, np.int64), np.zeros(len(field.row_counts))
    for first in range(0, len(lengths), _PICTURES_AT_ONCE):
        counts = field.row_counts[first : first + _PICTURES_AT_ONCE]
        picture = np.repeat(first + np.arange(len(counts)), counts)
        terms = np.union1d(terms, field.terms(picture, ranges(np.zeros_like(counts), counts)))
    segments, having = field.lists(terms), np.zeros(len(terms))
    for lists in segments:
        _count_pictures(lists.starts, lists.stops, lists.postings, field.alive[lists.first_picture :], having)
    # One more picture is counted, or else nothing could be found among one.
    idf = np.log((field.alive.sum() + 1) / np.maximum(having, 1)) * (having > 0)
    for lists in segments:
        _add_powers(lists.starts, lists.stops, lists.postings, idf, power, lengths[lists.first_picture :])
    return terms, idf, np.where(lengths > 0, lengths, 1) ** (1 / power)


def _matches(field: Field, number: int, rows: Rows, counts: Array | None) -> Matches:
    """By each feature's rarest term, which in a tree is its leaf."""
    listed = list_lengths(field, rows.term) if counts is None else counts[:-1]
    order = np.lexsort((listed, rows.features()))
    features, first = np.unique(rows.features()[order], return_index=True)
    terms = np.unique(rarest := rows.term[order[first]])
    counts = None if counts is None else counts[np.append(order[first], -1)]
    return word_matches(field, number, Rows(rarest, features), terms, postings_by_picture(field, terms), counts)


@kernel
def _run_stop(postings: Array, at: int, stop: int) -> int:
    """A picture's postings of one term lie together, so the length of their run is its term frequency."""
    picture = postings[at] >> _ROW_BITS
    while at < stop and postings[at] >> _ROW_BITS == picture:
        at += 1
    return at


@kernel
def _count_pictures(starts: Array, stops: Array, postings: Array, alive: Array, out: Array) -> None:
    for term in range(len(starts)):
        at = starts[term]
        while at < stops[term]:
            out[term] += alive[postings[at] >> _ROW_BITS]
            at = _run_stop(postings, at, stops[term])


@kernel
def _add_powers(starts: Array, stops: Array, postings: Array, idf: Array, power: int, out: Array) -> None:
    for term in range(len(starts)):
        at = starts[term]
        while at < stops[term]:
            first, at = at, _run_stop(postings, at, stops[term])
            out[postings[first] >> _ROW_BITS] += ((at - first) * idf[term]) ** power


@kernel
def _add_shared(
    starts: Array, stops: Array, postings: Array, heights: Array, idf: Array, lengths: Array, power: int, out: Array
) -> None:
    """|q - d|^p = 2 + the sum of |q_i - d_i|^p - q_i^p - d_i^p over shared terms: -2 min(q_i, d_i), or -2 q_i d_i."""
    for term in range(len(starts)):
        at = starts[term]
        while at < stops[term]:
            first, at = at, _run_stop(postings, at, stops[term])
            picture = postings[first] >> _ROW_BITS
            stored = (at - first) * idf[term] / lengths[picture]
            out[picture] += min(heights[term], stored) if power == 1 else heights[term] * stored
