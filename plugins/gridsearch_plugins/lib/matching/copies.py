"""Telling copies of one picture from different pictures of one object, which alone are new evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridsearch_core.plugin import Array, Candidate, Field, kernel, ranges

_STEPS = 200  # boxes are the same if they agree to this part of their pictures' sides
_SAMPLED_ROWS = 4
_FEWEST_MATCHES = 20


class Copies(NamedTuple):
    """The pictures that are the same file as an earlier one, and have the same rows."""

    is_original: Array
    """(pictures,) bool. False for removed ones too."""
    originals: Array
    """In ascending order, one for each of `pictures`."""
    pictures: Array


def copies_in(field: Field) -> Copies:
    return field.remember("copies", lambda: _find_copies(field))


def _find_copies(field: Field) -> Copies:
    keys = field.content_keys * (field.alive & (field.row_counts > 0))
    ordered = np.sort(keys[keys > 0])
    pictures = np.flatnonzero(np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]]))
    # Another machine, or another resolution, may have found other features in the same file.
    rows = ((field.row_counts[pictures, None] - 1) * np.linspace(0.25, 1, _SAMPLED_ROWS)).astype(np.int32)
    terms = field.terms(pictures.repeat(_SAMPLED_ROWS), rows.ravel()).reshape(rows.shape) if len(pictures) else rows
    marks = np.column_stack([keys[pictures].view(np.int64), field.sizes[pictures], rows, terms])
    _, first, group = np.unique(marks, axis=0, return_index=True, return_inverse=True)
    originals, is_original = pictures[first[group.ravel()]], field.alive.copy()
    is_original[pictures] = originals == pictures
    order = np.argsort(originals, kind="stable")
    order = order[~is_original[pictures[order]]]
    return Copies(is_original, originals[order], pictures[order])


def with_copies(field: Field, picture: Array, priority: Array, most: int) -> tuple[Array, Array]:
    """Hands the matches of originals on to their copies. Returns which match each is, and its allowed picture.

    `picture` ascends, and so does the result. If copies would get more than `most`, each gets only its best.
    """
    copies = copies_in(field)
    matched = picture[np.flatnonzero(np.diff(picture, prepend=-1))]
    wanted = ranges(copies.originals.searchsorted(matched), copies.originals.searchsorted(matched, "right"))
    wanted = wanted[field.allowed[copies.pictures[wanted]]]
    starts, stops = (picture.searchsorted(copies.originals[wanted], side) for side in ("left", "right"))
    best_first = np.arange(len(picture))
    if (stops - starts).sum() > most:
        best_first = np.lexsort((-priority, picture))
        stops = np.minimum(stops, starts + max(_FEWEST_MATCHES, most // int(np.count_nonzero(stops - starts))))
    own = np.flatnonzero(field.allowed[picture])
    which = np.concatenate([own, best_first[ranges(starts, stops)]])
    pictures = np.concatenate([picture[own], copies.pictures[wanted].repeat(stops - starts)], dtype=picture.dtype)
    order = np.argsort(pictures, kind="stable")
    return which[order], pictures[order]


def originals(hits: Sequence[Candidate], sizes: Array) -> list[bool]:
    """False for a hit whose box is where an earlier one's is, in a picture of the same shape."""
    return list(are_originals(marks_of(hits, sizes)).tolist())


def marks_of(hits: Sequence[Candidate], sizes: Array) -> Array:
    """(hits, 6): each one's box and the size of its picture, by which any shard can tell copies."""
    boxes = np.array([hit.box for hit in hits], float).reshape(-1, 4)
    return np.hstack([boxes, sizes[[hit.picture for hit in hits]]])


def are_originals(marks: Array) -> Array:
    """As `originals`, from the hits' marks."""
    return _unlike_earlier(placings_of(marks) * _STEPS)


def placings_of(marks: Array) -> Array:
    """(hits, 5): each one's box as shares of its picture's sides, and the log of that picture's aspect."""
    boxes, sides = np.hsplit(marks.astype(float), [4])
    return np.column_stack([boxes / np.tile(sides, 2), np.log(sides[:, 0] / sides[:, 1])])


@kernel
def _unlike_earlier(places: Array) -> Array:
    is_kept = np.empty(len(places), np.bool_)
    for i in range(len(places)):
        is_kept[i] = True
        for j in range(i):
            gap = 0.0
            for k in range(5):
                gap = max(gap, abs(places[i, k] - places[j, k]))
            if gap < 1 and is_kept[j]:
                is_kept[i] = False
                break
    return is_kept
