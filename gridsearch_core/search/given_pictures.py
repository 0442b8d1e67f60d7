"""A search that gives a verdict on each of some pictures, in a time that follows their number."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..pipeline.stages import Pipeline
from ..plugin import Candidate
from ..store.in_memory import Excerpt, excerpts_of, view_of
from ..store.view import View
from .appearances import appearances
from .filters import filter_of, passing
from .names import Spelling, find_each
from .parts import Part
from .peers import Peers, Survey
from .ranking import Ranking, Timings
from .searcher import Request, Searcher, Shown, Spans
from .verdicts import Judged, Marks, Standing, judged

# Their rows are held in memory, which takes about 0.1 MB for each.
MAX_GIVEN = 10_000
# Components weigh a hit against what other pictures reach by chance. Pictures that were picked for their likeness to
# the query cannot show that, and nor can very few, so this many others of the collection are searched beside them.
_BYSTANDERS = 64

_bystanders: WeakKeyDictionary[View, tuple[int, Array, list[Excerpt]]] = WeakKeyDictionary()


def search_part(searcher: Searcher, pipeline: Pipeline, request: Request, peers: Peers) -> Part:
    """Any search of one index or shard."""
    if request.ids is None:
        return searcher.search(pipeline, request, peers, Timings())
    return _search_given(searcher, pipeline, request, request.ids, peers)


def _search_given(
    searcher: Searcher, pipeline: Pipeline, request: Request, names: Sequence[Spelling], peers: Peers
) -> Part:
    whole, timings = searcher.snapshot, Timings()
    with timings.of("gather"):
        named, held, unknown = find_each(whole, names)
        given = np.array(sorted(named | held), np.int64)
        if request.filter:
            given = given[
                passing(request.filter, whole, peers.agree(Survey(searcher.facts(request.filter))).facts)[given]
            ]
        if len(given) > MAX_GIVEN:
            raise InputError(
                f"'ids' may stand for at most {MAX_GIVEN:,} pictures, not {len(given):,}: choose more with a filter."
            )
        if peers.shards == 1 and (not len(given) or (unknown and not whole.missing)):
            return Part(timings=dict(timings), unknown=unknown)
        count = -(-_BYSTANDERS // peers.shards)
        if (known := _bystanders.get(whole)) is None or known[0] != count:
            known = _bystanders[whole] = count, (sample := _sample(whole, count)), excerpts_of(whole, sample)
        _, sample, ready = known
        rest = np.setdiff1d(given, sample)
        view, pictures = view_of([*ready, *excerpts_of(whole, rest)], whole), np.append(sample, rest)
        view.drawn_from = len(whole)
        among = _Among(searcher, view, np.isin(pictures, given), np.isin(pictures, list(named)))
    return replace(among.search(pipeline, replace(request, filter=filter_of(None)), peers, timings), unknown=unknown)


def _sample(view: View, count: int) -> Array:
    """Those whose ids have the lowest hashes: a fair sample, which is the same however the pictures are stored."""
    keys, pictures = [np.zeros(0, np.uint64)], [np.zeros(0, np.int64)]
    for first, segment, files in zip(view.firsts.tolist(), view.segments, view.manifest.segments, strict=False):
        lowest = slice(count + len(files.deleted))
        keys.append(segment.entries.id_keys[lowest])
        pictures.append(first + segment.entries.columns["id_order"][lowest].astype(np.int64))
    in_order = np.concatenate(pictures)[np.argsort(np.concatenate(keys), kind="stable")]
    return np.sort(in_order[view.alive[in_order]][:count])


class _Among(Searcher):
    """Verifies all pictures of a small view, and shows each of those that are given."""

    def __init__(self, whole: Searcher, view: View, is_given: Array, is_named: Array) -> None:
        """`is_named` is for those that were given by their own ids, rather than by their file's."""
        super().__init__(whole.pipeline, view, whole.models)
        self._is_given, self._is_named = is_given, is_named

    def _shown(
        self, pipeline: Pipeline, request: Request, ranking: Ranking | None, marks: Marks, timings: Timings
    ) -> Shown:
        candidates = [] if ranking is None else ranking.best(max(1, len(self._is_given)), timings)
        ranked = judged(candidates, marks, request.min_confidence)
        ranked = [one for one in ranked if self._is_given[one.candidate.picture]]
        unseen = np.setdiff1d(np.flatnonzero(self._is_given), [one.candidate.picture for one in ranked]).tolist()
        for picture, (width, height) in zip(unseen, self._sizes[unseen].tolist(), strict=True):
            ranked.append(Judged(Candidate(picture, 0.0, (0, 0, width, height)), Standing.UNSEEN))
        return self._thinned(ranked, request.instances)

    def _appearances(self, candidates: Sequence[Candidate]) -> Spans:
        """A frame that was asked for by its own id is joined to no other."""
        spans = appearances([one for one in candidates if not self._is_named[one.picture]], self.snapshot.entry)
        return spans | {n: self.snapshot.entry(n).span for n in np.flatnonzero(self._is_named).tolist()}
