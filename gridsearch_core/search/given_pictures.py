"""A search that gives a verdict on each of some pictures, in a time that follows their number."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.results import SearchResult, Stored
from ..plugin import Candidate
from ..store.in_memory import view_of
from ..store.segment_reader import SegmentReader
from ..store.view import View
from .appearances import appearances
from .excerpts import Excerpt, excerpts_of
from .filters import allowed_by
from .names import Name, find, find_each
from .ranking import Ranking
from .searcher import Request, Searcher, Shown, Spans, Viewed
from .verdicts import Judged, Marks, judged

# Their rows are held in memory, which takes about 0.1 MB for each.
MAX_GIVEN = 10_000
# Components weigh a hit against what other pictures reach by chance. Pictures that were picked for their likeness to
# the query cannot show that, and nor can very few, so this many others of the collection are searched beside them.
_BYSTANDERS = 64

_bystanders: WeakKeyDictionary[View[SegmentReader], tuple[Array, list[Excerpt]]] = WeakKeyDictionary()


def search_given(searcher: Searcher[Viewed], request: Request, names: Sequence[Name]) -> SearchResult:
    whole, sources = searcher.snapshot, searcher.pipeline.sources
    with request.timings.of("gather"):
        named, held, unavailable = find_each(whole, names)
        given = np.array(sorted(named | held), np.int64)
        if request.where is not None:
            given = given[allowed_by(request.where, whole)[given]]
        if len(given) > MAX_GIVEN:
            raise InputError(
                f"'ids' may stand for at most {MAX_GIVEN:,} pictures, not {len(given):,}: choose more with a filter."
            )
        if not len(given):
            return SearchResult([], request.timings, whole.missing, unavailable=unavailable)
        if whole not in _bystanders:
            _bystanders[whole] = (sample := _sample(whole)), excerpts_of(sources, whole, sample)
        sample, ready = _bystanders[whole]
        # A stored example has to be there for its copies to be known.
        origins = (origin for example in (*request.positives, *request.negatives) for origin in example.origins)
        examples = [picture for origin in origins if origin.stored for picture in find(whole, Stored(origin.stored))]
        rest = np.setdiff1d(np.append(given, examples).astype(np.int64), sample)
        view, pictures = view_of([*ready, *excerpts_of(sources, whole, rest)], whole), np.append(sample, rest)
        view.drawn_from = len(whole)
        among = _Among(searcher, view, np.isin(pictures, given), np.isin(pictures, list(named)))
    hits = among.search(replace(request, where=None))
    hits.unavailable = unavailable
    return hits


def _sample(view: View[SegmentReader]) -> Array:
    """Those whose ids have the lowest hashes: a fair sample, which is the same however the pictures are stored."""
    keys, pictures = [], []
    for first, segment, files in zip(view.firsts.tolist(), view.segments, view.manifest.segments, strict=False):
        lowest = slice(_BYSTANDERS + len(files.deleted))
        keys.append(segment.entries.id_keys[lowest])
        pictures.append(first + segment.entries.columns["id_order"][lowest].astype(np.int64))
    in_order = np.concatenate(pictures)[np.argsort(np.concatenate(keys), kind="stable")]
    return np.sort(in_order[view.alive[in_order]][:_BYSTANDERS])


class _Among(Searcher[View[SegmentReader]]):
    """Verifies all pictures of a small view, and shows each of those that are given."""

    def __init__(self, whole: Searcher[Viewed], view: View[SegmentReader], is_given: Array, is_named: Array) -> None:
        """`is_named` is for those that were given by their own ids, rather than by their file's."""
        super().__init__(whole.pipeline, view, whole.models)
        self._is_given, self._is_named = is_given, is_named

    def _shown(self, request: Request, ranking: Ranking | None, marks: Marks) -> Shown:
        candidates = [] if ranking is None else ranking.best(len(self._is_given), request.timings)
        ranked = judged(candidates, marks, request.min_confidence)
        ranked = [one for one in ranked if self._is_given[one.candidate.picture]]
        lowest = min([0.0, *(one.candidate.score for one in ranked)])
        unseen = np.setdiff1d(np.flatnonzero(self._is_given), [one.candidate.picture for one in ranked]).tolist()
        for picture, (width, height) in zip(unseen, self._sizes[unseen].tolist(), strict=True):
            ranked.append(Judged(Candidate(picture, lowest, (0, 0, width, height))))
        return self._thinned(ranked, request.instances)

    def _appearances(self, candidates: Sequence[Candidate]) -> Spans:
        """A frame that was asked for by its own id is joined to no other."""
        spans = appearances([one for one in candidates if not self._is_named[one.picture]], self.snapshot.entry)
        return spans | {n: self.snapshot.entry(n).span for n in np.flatnonzero(self._is_named).tolist()}
