"""One logo or woodcut in otherwise different pictures: the places where pairs agree are searched for in turn."""

from collections import defaultdict
from functools import partial
from itertools import combinations

from ..base.arrays import Array
from ..base.boxes import area
from ..base.results import Box, Progress, ProgressCallback
from ..indexing.workers import Workers
from .links import SAME_PLACE, Places, covered, cut
from .probes import Prober
from .scenes import cores, fused
from .survey import SURE, WIDENING, Seed, Survey, waves

_STAGE = "Searching for motifs"
_SHORTLIST = 100
_LEAST_PART = 0.2  # of a motif's box. What is smaller is a motif of its own, as a logo on a shared backdrop is.


def motifs(prober: Prober, survey: Survey, workers: Workers, progress: ProgressCallback) -> list[Places]:
    # At most one search for each picture, which bounds the time.
    seeds = sorted(survey.seeds, key=lambda seed: (-seed.promise, seed.picture))[: len(prober.collection)]
    core_of, found = cores(survey.links), list[Places]()
    explained, is_distinct = defaultdict[int, list[Box]](list), prober.collection.allowed.copy()
    is_distinct[list(survey.copies)] = False
    linked = {frozenset((core_of[link.source.picture], core_of[link.target.picture])) for link in survey.links}

    def spans_scenes(places: Places) -> bool:
        """Views and crops of one scene share every part of it, which makes none a motif."""
        own = {core_of.get(picture, picture) for picture in places}
        return any(frozenset(pair) not in linked for pair in combinations(own, 2))

    def is_new(seed: Seed) -> bool:
        larger = (box for box in explained[seed.picture] if area(seed.box) >= _LEAST_PART * area(box))
        return not any(covered(seed.box, box) >= SAME_PLACE for box in larger)

    for run in waves(len(seeds)):
        for places in workers.map(partial(_places, prober, is_distinct), list(filter(is_new, seeds[run]))):
            if spans_scenes(places):
                found.append(places)
                for picture, box in places.items():
                    explained[picture].append(box)
        progress(Progress(_STAGE, min(run.stop, len(seeds)), len(seeds)))
    return fused(found, _LEAST_PART)


def _places(prober: Prober, is_distinct: Array, seed: Seed) -> Places:
    places, wanted = {seed.picture: seed.box}, is_distinct.copy()
    wanted[seed.picture] = False
    probe = prober.probe(seed.picture, seed.box) if area(seed.box) >= 1 else None
    count = _SHORTLIST
    while probe:
        found = [one for one in probe.among(wanted, count) if one.match and one.confidence >= SURE]
        for one in found:
            places.setdefault(one.picture, cut(one.box[:2], one.box[2:], prober.sizes[one.picture]))
        if 2 * len(found) <= count:
            break
        wanted[list(places)], count = False, count * WIDENING
    return places
