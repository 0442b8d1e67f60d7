"""Which known objects are in one picture.

The picture is first a query among the objects, which only ranks them. Each of the best is then an ordinary query in a
collection of that one picture, so the box is in the picture and the verdict is that of a search.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from ..base.boxes import area, intersection
from ..base.results import Detection
from ..pipeline.features import encoded_record
from ..pipeline.resolution import USUAL_SIDE
from ..pipeline.stages import Pipeline
from ..plugin import Candidate, Collection, Example, Query
from ..search.queries import Extracted, example_of, to_hit
from ..search.ranking import Ranking, Timings
from ..search.searcher import MAX_INSTANCES, Searcher
from ..store.in_memory import view_of_records
from ..store.records import Column, Record
from .examples import Known
from .shortlist import Shortlist
from .vocabulary import Vocabularies

# The walk down the ranking ends after this many objects in a row that are not there.
_PATIENCE = 5
# Later rerankers seldom make a match of a less sure hit when it has no others to vouch for it.
_HOPELESS = 0.05
# A search's confidence suits this many objects at once. More would each add their accidents.
_USUAL_OBJECTS = 12
_SAME_PLACE = 0.4  # intersection over union
_EXAMPLES_IN_MEMORY = 128


class Naming:
    """Of a fixed set of examples. Threads can share it."""

    def __init__(self, pipeline: Pipeline, vocabularies: Vocabularies, known: Sequence[Known]) -> None:
        self._pipeline, self._models, self._known = pipeline, vocabularies.coarse, known
        # Ranking the objects takes about as long as looking for `_PATIENCE` of them.
        are_many = len(known) > 2 * _PATIENCE
        self._shortlist = Shortlist(pipeline, vocabularies.fine, [one.record for one in known]) if are_many else None
        self._rivals = max(1, len({one.name for one in known}) / _USUAL_OBJECTS)
        self._query = lru_cache(_EXAMPLES_IN_MEMORY)(self._loaded)

    def __call__(self, extracted: Record) -> list[Detection]:
        """Matches and guesses, the surest first."""
        record = encoded_record(self._pipeline, extracted, self._models)
        if not record.rows_of(Column.TERM):
            return []
        picture = Searcher(self._pipeline, view_of_records([record]), self._models).collection()
        if self._shortlist is None:
            return _winners([hit for known in self._known for hit in self._look_for(known, record, picture)])
        patience = _PATIENCE * math.sqrt(max(1, math.prod(record.working_size) / USUAL_SIDE**2))
        found, tried, misses = list[Detection](), set[str](), 0.0
        for known in (self._known[number] for number in self._shortlist.likeliest(record)):
            found += (own := self._look_for(known, record, picture))
            # The examples of one object tend to rank together, and should not use up the turns of the others.
            misses = 0 if any(hit.match for hit in own) else misses + (0.5 if known.name in tried else 1)
            tried.add(known.name)
            if misses >= patience:
                break
        return _winners(found)

    def _loaded(self, known: Known) -> tuple[Extracted, Example]:
        extracted = known.extracted()
        # It is the only example of its query.
        return extracted, example_of(self._pipeline, self._models, replace(extracted, number=0))

    def _look_for(self, known: Known, record: Record, picture: Collection) -> list[Detection]:
        (extracted, example), timings = self._query(known), Timings()
        ranking = Ranking.of(self._pipeline, self._models, Query((example,), (), MAX_INSTANCES), picture, timings)
        if ranking is None:
            return []
        candidates = list(map(self._among_rivals, ranking.through(1).best(1, timings)))
        candidates = ranking.reranked(candidates, timings, _HOPELESS, start=1)
        hits = (to_hit(one, record.entry, max(record.working_size), extracted, one.confidence) for one in candidates)
        return [Detection(**vars(hit), name=known.name) for hit in hits]

    def _among_rivals(self, one: Candidate) -> Candidate:
        """The odds are divided by the number of rivals, as the number of accidents is multiplied by it."""
        confidence = one.confidence / (one.confidence + self._rivals * (1 - one.confidence))
        return replace(one, confidence=confidence, match=one.match and (confidence >= 0.5 or one.confidence < 0.5))


def _winners(hits: Sequence[Detection]) -> list[Detection]:
    """One hit for each place."""
    kept: list[Detection] = []
    for hit in sorted(hits, key=lambda hit: (not hit.match, -hit.confidence, hit.name)):
        if not any(_compete(one, hit) for one in kept):
            kept.append(hit)
    return kept


def _compete(a: Detection, b: Detection) -> bool:
    """An object may lie within another, as a logo does on a packet, but not within itself."""
    areas, shared = (area(a.box), area(b.box)), area(intersection(a.box, b.box))
    return shared > (min(areas) / 2 if a.name == b.name else _SAME_PLACE * (sum(areas) - shared))
