"""From extracted examples to what is found, in one snapshot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..base.arrays import Array
from ..base.cache import once
from ..base.errors import QueryError
from ..base.results import Span
from ..base.verdict import at_threshold
from ..pipeline.contracts import Contract
from ..pipeline.stages import Pipeline
from ..plugin import Candidate, Collection, Field, Query
from ..store.trained import Models, models_of
from ..store.view import View
from .appearances import appearances
from .catalogue import Catalogue
from .changed_files import has_changed
from .filters import Facts, Filter, facts_of, passing, summed
from .names import Spelling
from .parts import Found, Part
from .peers import Peers, Survey
from .queries import Extracted, example_of
from .ranking import Ranking, Timings
from .stored_pictures import content_of, read_crops
from .verdicts import Judged, Marks, judged, marks_of

# What "all" stands for. It bounds the time for a picture that is one repeating pattern.
MAX_INSTANCES = 1000
_WIDENING = 4

Spans = dict[int, Span | None]
Maps = dict[int, tuple[Array, float]]
Shown = tuple[list[Judged], Spans, list[Judged]]
"""All that could be hits, the spans of their frames, and the matches in the other frames of those appearances."""


@dataclass(frozen=True)
class Request:
    """The arguments of a search, checked, and with the examples' features extracted."""

    positives: list[Extracted]
    negatives: list[Extracted]
    top: int
    instances: int
    filter: Filter
    score_maps: bool
    ids: list[Spelling] | None = None
    min_confidence: float | None = None
    is_quick_if_cut: bool = False
    """Whether the slow rerankers are spared if `top` cuts matches off, since the caller will then ask for more."""


class Searcher:
    """A snapshot, with what every search of it needs. The first search works that out, so opening reads nothing."""

    def __init__(self, pipeline: Pipeline, snapshot: View, models: Models | None = None) -> None:
        """`models` are those of another searcher with the same vocabulary, which spares preparing them again."""
        self.pipeline, self.snapshot = pipeline, snapshot
        self.catalogue = Catalogue(snapshot)
        self._models = models
        self._read_crops = partial(read_crops, pipeline.sources)

    @once
    def models(self) -> Models:
        return models_of(self.snapshot) if self._models is None else self._models

    @once
    def _sizes(self) -> Array:
        return np.concatenate([np.zeros((0, 2), np.int32), *(part.working_sizes for part in self.snapshot.segments)])

    @once
    def _fields(self) -> dict[str, Field]:
        fields = {}
        for name, stage in self.pipeline.fields.items():
            chain = self.pipeline.features.get(features := stage.component.features or "")
            quantizer, model = chain.quantizer.component if chain else None, self.models.get(features, {})
            source = (chain.extractor.words("lacks"), chain.extractor.component) if chain else (frozenset[str](), None)
            fields[name] = Field(name, stage.component, quantizer, model, self.snapshot, self._sizes, *source)
        return fields

    def collection(self, allowed: Array | None = None, statistics: dict[str, Array] | None = None) -> Collection:
        allowed = self.snapshot.alive if allowed is None else allowed
        return Collection(self._fields, self.snapshot, allowed, self._read_crops, statistics)

    def facts(self, wanted: Filter) -> Facts:
        return summed([facts_of(wanted, self.snapshot)], self.snapshot.missing)

    def search(self, pipeline: Pipeline, request: Request, peers: Peers, timings: Timings) -> Part:
        with timings.of("quantize"):
            query = self._query(pipeline, request)
        collection = self._agreed(pipeline, request.filter, query, peers, timings)
        ranking = Ranking.of(pipeline, self.models, query, collection, timings)
        ranking = ranking and ranking.among(peers)
        marks = marks_of(request.positives, request.negatives, self.snapshot, self._sizes, collection.allowed)
        shown, spans, passed = self._shown(pipeline, request, ranking, marks, timings)
        is_full = MAX_INSTANCES in Counter(one.candidate.picture for one in shown if one.candidate.match).values()
        is_spent = ranking is not None and pipeline.is_slow and _is_spent(request, ranking, shown)
        is_cut, shown = is_full or is_spent or _is_cut(shown, request.top), shown[: request.top]
        maps = self._score_maps(shown, ranking) if request.score_maps and ranking else {}
        found = [self._found(one, spans, maps, is_shown=True) for one in shown]
        return Part(found, [self._found(one, spans, {}, is_shown=False) for one in passed], is_cut, dict(timings))

    def _query(self, pipeline: Pipeline, request: Request) -> Query:
        positives, negatives = (
            tuple(example_of(pipeline, self.models, extracted) for extracted in side)
            for side in (request.positives, request.negatives)
        )
        if not any(example.rows or any(example.features.values()) for example in positives):
            name = request.positives[0].name
            raise QueryError(f"There are no features in {name}: it is too plain or too small to search for.")
        query = Query(positives, negatives, request.instances)
        return query if request.min_confidence is None else replace(query, min_confidence=request.min_confidence)

    def _agreed(self, pipeline: Pipeline, wanted: Filter, query: Query, peers: Peers, timings: Timings) -> Collection:
        """The collection under the filter, and with the statistics of all shards."""
        own, unfiltered = Survey(self.facts(wanted)), self.collection()
        for stage in pipeline.weighing() if peers.shards > 1 else ():
            with timings.of(stage.name), stage.running() as component:
                own.statistics.append(dict(Contract(stage).model(component.shard_statistics(query, unfiltered))))
        whole = peers.agree(own)
        if not wanted and peers.shards == 1:
            return unfiltered
        statistics = {name: values for stage in whole.statistics for name, values in stage.items()}
        return self.collection(passing(wanted, self.snapshot, whole.facts), statistics if peers.shards > 1 else None)

    def _shown(
        self, pipeline: Pipeline, request: Request, ranking: Ranking | None, marks: Marks, timings: Timings
    ) -> Shown:
        """Slow rerankers, and any after them, run once the shortlist has its final length."""
        if ranking is None:
            return self._thinned(judged([], marks), request.instances)
        count, candidates, shown = self._widened(request, ranking, pipeline.first_slow(), marks, timings)
        asks_again = request.is_quick_if_cut and _is_cut(shown[0], request.top) and not self.snapshot.missing
        if asks_again or not pipeline.is_slow:
            return shown
        candidates = ranking.asked_for(count).reranked(candidates, timings, start=pipeline.first_slow())
        return self._thinned(judged(candidates, marks, request.min_confidence), request.instances)

    def _widened(
        self, request: Request, ranking: Ranking, rerankers: int, marks: Marks, timings: Timings
    ) -> tuple[int, list[Candidate], Shown]:
        """Only a shortlist is verified, so one that is crowded with matches is widened."""
        # No component is sized for more than there can be.
        count = min(request.top, max(1, len(self._sizes)) * request.instances)
        count = max(count, ranking.shortlist())
        ranking = ranking.through(rerankers)
        while True:
            candidates = ranking.best(count, timings)
            shown, spans, passed = self._thinned(judged(candidates, marks, request.min_confidence), request.instances)
            # A higher threshold must not shorten the shortlist, or sure matches beyond it would be lost.
            matched = {
                one.picture for one in candidates if one.match or at_threshold(one, request.min_confidence).match
            }
            if 2 * len(matched) <= count or count >= len(ranking.scores.candidates):
                return count, candidates, (shown, spans, passed)
            # More matches would be cut off as well, but more frames may lengthen an appearance that is shown.
            if _is_cut(shown, request.top) and not any(map(spans.get, matched)):
                return count, candidates, (shown, spans, passed)
            count *= _WIDENING

    def _thinned(self, ranked: list[Judged], instances: int) -> Shown:
        """With one frame for each appearance in a video, and at most `instances` places in a picture."""
        spans: Spans = {}
        passed: list[Judged] = []
        if any(segment.entries.has_frames for segment in self.snapshot.segments):
            spans = self._appearances([one.candidate for one in ranked])
            passed = [one for one in ranked if one.candidate.match and one.candidate.picture not in spans]
            ranked = [one for one in ranked if one.candidate.picture in spans]
        boxes: Counter[int] = Counter()
        kept = []
        for slot, one in sorted(enumerate(ranked), key=lambda numbered: not numbered[1].is_confirmed):
            boxes[one.candidate.picture] += 1
            if boxes[one.candidate.picture] <= instances:
                kept.append(slot)
        return [ranked[slot] for slot in sorted(kept)], spans, passed

    def _appearances(self, candidates: Sequence[Candidate]) -> Spans:
        return appearances(candidates, self.snapshot.entry)

    def _found(self, one: Judged, spans: Spans, maps: Maps, is_shown: bool) -> Found:
        segment, number = self.snapshot.locate(picture := int(one.candidate.picture))
        entry, side = segment.entries[number], max(self._sizes[picture].tolist())
        about = entry.digest or content_of(segment, number), spans.get(picture), is_shown and has_changed(entry)
        return Found(one.candidate, one.standing, one.is_query, entry, side, *about, maps.get(picture))

    def _score_maps(self, shown: Sequence[Judged], ranking: Ranking) -> Maps:
        pictures, field = np.unique(np.array([one.candidate.picture for one in shown], np.int64)), ranking.scores.field
        cells, starts = ranking.scores.grids(pictures)
        shares = np.minimum(field.cell / self._sizes[pictures].max(axis=1), 1).tolist()
        return {
            picture: (grid.reshape(field.grid_shapes[picture]), share * max(self.snapshot.entry(picture).size))
            for picture, grid, share in zip(pictures.tolist(), np.split(cells, starts[1:]), shares, strict=False)
        }


def _is_spent(request: Request, ranking: Ranking, shown: Sequence[Judged]) -> bool:
    """Whether slow rerankers have made matches of a whole shortlist, so that more are likely to lie beyond it."""
    if request.ids is not None or len(shown) < request.top:
        return False
    pictures = {one.candidate.picture for one in shown}
    return bool(shown[-1].candidate.match) and len(pictures) < len(ranking.scores.candidates)


def _is_cut(shown: Sequence[Judged], top: int) -> bool:
    return len(shown) > top and bool(shown[top].candidate.match)
