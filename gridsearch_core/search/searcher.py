"""From extracted examples to hits, in one snapshot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Generic, TypeVar

import numpy as np

from ..base.errors import QueryError
from ..base.results import Hit, ProgressCallback, ScoreMap, SearchResult, Span, note_provenance
from ..base.screen_time import with_tracks
from ..base.verdict import at_threshold
from ..input.conditions import Where
from ..pipeline.stages import Pipeline
from ..plugin import Candidate, Collection, Field, Query
from ..store.segment_reader import SegmentReader
from ..store.trained import Models, models_of
from ..store.view import View
from .appearances import appearances
from .catalogue import Catalogue
from .filters import allowed_by
from .names import Name
from .queries import Extracted, example_of, to_hit
from .ranking import Ranking, Timings
from .stored_pictures import content_of, files_changed, read_crops
from .verdicts import Judged, Marks, judged, marks_of

# What "all" stands for. It bounds the time for a picture that is one repeating pattern.
MAX_INSTANCES = 1000
_WIDENING = 4

Spans = dict[int, Span | None]
Shown = tuple[list[Judged], Spans, list[Judged]]
"""All that could be hits, the spans of their frames, and the matches in the other frames of those appearances."""
Viewed = TypeVar("Viewed", bound=View[SegmentReader])


@dataclass(frozen=True)
class Request:
    """The arguments of a search, checked, and with the examples' features extracted."""

    pipeline: Pipeline
    positives: Sequence[Extracted]
    negatives: Sequence[Extracted]
    top: int
    instances: int
    where: Where | None
    score_maps: bool
    timings: Timings
    ids: Sequence[Name] | None = None
    min_confidence: float | None = None
    progress: ProgressCallback | None = None
    is_quick_if_cut: bool = False
    """Whether the slow rerankers are spared if `top` cuts matches off, since the caller will then ask for more."""


class Searcher(Generic[Viewed]):
    """A snapshot, with what every search of it needs."""

    def __init__(self, pipeline: Pipeline, snapshot: Viewed, models: Models | None = None) -> None:
        """`models` are those of another searcher with the same vocabulary, which spares preparing them again."""
        self.pipeline, self.snapshot = pipeline, snapshot
        self.catalogue = Catalogue(snapshot)
        self.models = models_of(snapshot) if models is None else models
        self._read_crops = partial(read_crops, pipeline.sources)
        self._sizes = sizes = np.concatenate(
            [np.zeros((0, 2), np.int32), *(part.working_sizes for part in snapshot.segments)]
        )
        self._fields = {}
        for name, stage in pipeline.fields.items():
            chain = pipeline.features.get(features := stage.component.features or "")
            quantizer, model = chain.quantizer.component if chain else None, self.models.get(features, {})
            source = (chain.extractor.words("lacks"), chain.extractor.component) if chain else (frozenset[str](), None)
            self._fields[name] = Field(name, stage.component, quantizer, model, snapshot, sizes, *source)

    def collection(self, where: Where | None = None) -> Collection:
        return Collection(self._fields, self.snapshot, allowed_by(where, self.snapshot), self._read_crops)

    def search(self, request: Request) -> SearchResult:
        pipeline, timings, collection = request.pipeline, request.timings, self.collection(request.where)
        with timings.of("quantize"):
            positives, negatives = (
                tuple(example_of(pipeline, self.models, extracted) for extracted in side)
                for side in (request.positives, request.negatives)
            )
        if not any(example.rows or any(example.features.values()) for example in positives):
            name = request.positives[0].name
            raise QueryError(f"There are no features in {name}: it is too plain or too small to search for.")
        query = Query(positives, negatives, request.instances)
        if request.min_confidence is not None:
            query = replace(query, min_confidence=request.min_confidence)
        ranking = Ranking.of(pipeline, self.models, query, collection, timings)
        ranking = ranking and ranking.reporting_to(request.progress)
        marks = marks_of(request.positives, request.negatives, self.snapshot, self._sizes, collection.allowed)
        shown, spans, passed = self._shown(request, ranking, marks)
        pictures = [int(one.candidate.picture) for one in shown[: request.top]]
        hits = [self._hit(request, one, spans) for one in shown[: request.top]]
        if passed:
            hits = with_tracks(hits, (self._hit(request, one, spans) for one in passed))
        if changed := self.changed(pictures):
            hits = [replace(hit, changed=picture in changed) for picture, hit in zip(pictures, hits, strict=True)]
        if request.score_maps and ranking:
            hits = self._with_score_maps(hits, pictures, ranking)
        for hit, picture in zip(hits, pictures, strict=True):
            note_provenance(hit, self.snapshot.name, content_of(*self.snapshot.locate(picture)))
        is_full = MAX_INSTANCES in Counter(one.candidate.picture for one in shown if one.candidate.match).values()
        is_cut = is_full or _is_cut(shown, request.top) or (ranking is not None and _is_spent(request, ranking, shown))
        return SearchResult(hits, timings, self.snapshot.missing, not is_cut)

    def _shown(self, request: Request, ranking: Ranking | None, marks: Marks) -> Shown:
        """Slow rerankers, and any after them, run once the shortlist has its final length."""
        if ranking is None:
            return self._thinned(judged([], marks), request.instances)
        count, candidates, shown = self._widened(request, ranking, marks)
        asks_again = request.is_quick_if_cut and _is_cut(shown[0], request.top) and not self.snapshot.missing
        if asks_again or not request.pipeline.is_slow:
            return shown
        candidates = ranking.asked_for(count).reranked(candidates, request.timings, start=request.pipeline.first_slow())
        return self._thinned(judged(candidates, marks, request.min_confidence), request.instances)

    def _widened(self, request: Request, ranking: Ranking, marks: Marks) -> tuple[int, list[Candidate], Shown]:
        """Only a shortlist is verified, so one that is crowded with matches is widened."""
        # No component is sized for more than there can be.
        count = min(request.top, max(1, len(ranking.collection)) * request.instances)
        count = max(count, ranking.shortlist())
        ranking = ranking.through(request.pipeline.first_slow())
        while True:
            candidates = ranking.best(count, request.timings)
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

    def _hit(self, request: Request, one: Judged, spans: Spans) -> Hit:
        picture, example = int(one.candidate.picture), request.positives[one.candidate.example]
        hit = to_hit(one.candidate, self.snapshot.entry(picture), int(self._sizes[picture].max()), example)
        if span := spans.get(picture):
            hit = replace(hit, start=span[0], end=span[1])
        return replace(hit, is_query=True) if one.is_query else hit

    def changed(self, pictures: list[int]) -> set[int]:
        """Those whose files have changed."""
        distinct, firsts = np.unique(np.array(pictures, np.int64)), self.snapshot.firsts
        slots = firsts.searchsorted(distinct, "right") - 1

        def changed_in(slot: int) -> list[int]:
            own = distinct[slots == slot]
            return list(compress(own.tolist(), files_changed(self.snapshot.segments[slot], own - firsts[slot])))

        return {picture for own in self.snapshot.each(changed_in, set(slots.tolist())) for picture in own}

    def _with_score_maps(self, hits: list[Hit], pictures: list[int], ranking: Ranking) -> list[Hit]:
        distinct, field = np.unique(np.array(pictures, np.int64)), ranking.scores.field
        cells, starts = ranking.scores.grids(distinct)
        grids = dict(zip(distinct.tolist(), np.split(cells, starts[1:]), strict=False))
        shares = np.minimum(field.cell / self._sizes.max(axis=1), 1)
        return [
            replace(hit, score_map=ScoreMap(grids[n].reshape(field.grid_shapes[n]), float(shares[n]) * max(hit.size)))
            for n, hit in zip(pictures, hits, strict=True)
        ]


def _is_spent(request: Request, ranking: Ranking, shown: Sequence[Judged]) -> bool:
    """Whether slow rerankers have made matches of a whole shortlist, so that more are likely to lie beyond it."""
    if not request.pipeline.is_slow or request.ids is not None or len(shown) < request.top:
        return False
    pictures = {one.candidate.picture for one in shown}
    return bool(shown[-1].candidate.match) and len(pictures) < len(ranking.scores.candidates)


def _is_cut(shown: Sequence[Judged], top: int) -> bool:
    return len(shown) > top and bool(shown[top].candidate.match)
