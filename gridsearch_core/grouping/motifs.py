"""One logo or woodcut in otherwise different pictures: the places where pairs agree are searched for in turn."""

from collections import defaultdict
from functools import partial

from ..base.results import Box, Progress, ProgressCallback
from ..indexing.workers import Workers
from .links import SAME_PLACE, Places, area, common, cut
from .probes import Prober
from .scenes import cores, fused
from .survey import Seed, Survey, waves

_STAGE = "Searching for motifs"


def motifs(prober: Prober, survey: Survey, workers: Workers, progress: ProgressCallback) -> list[Places]:
    # At most one search for each picture, which bounds the time.
    seeds = sorted(survey.seeds, key=lambda seed: (-seed.promise, seed.picture))[: len(prober.collection)]
    core_of, found = cores(survey.links), list[Places]()
    explained = defaultdict[int, list[Box]](list)

    def is_new(seed: Seed) -> bool:
        return not any(common(seed.box, box) >= SAME_PLACE for box in explained[seed.picture])

    for run in waves(len(seeds)):
        for places in workers.map(partial(_places, prober, survey), list(filter(is_new, seeds[run]))):
            # Views of one scene share every part of it.
            if len({core_of.get(picture, picture) for picture in places}) > 1:
                found.append(places)
                for picture, box in places.items():
                    explained[picture].append(box)
        progress(Progress(_STAGE, min(run.stop, len(seeds)), len(seeds)))
    return fused(found)


def _places(prober: Prober, survey: Survey, seed: Seed) -> Places:
    places = {seed.picture: seed.box}
    probe = prober.probe(seed.picture, seed.box) if area(seed.box) >= 1 else None
    for one in probe.everywhere() if probe else ():
        if one.match and one.picture not in survey.copies:
            places.setdefault(one.picture, cut(one.box[:2], one.box[2:], prober.sizes[one.picture]))
    return places
