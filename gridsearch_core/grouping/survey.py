"""Searching with every picture, for the links between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..base.arrays import Array
from ..base.boxes import area
from ..base.results import Box, Progress, ProgressCallback
from ..indexing.workers import Workers
from ..plugin import Candidate
from .links import End, Link, carried, extent, moved, overlap_under, overlaps, rescaled, whole
from .probes import Probe, Prober
from .scenes import trusted

SURE = 0.9
"""Every picture is a query, so a match needs this confidence to stand with no second opinion."""
WIDENING = 4
"""A shortlist of which more than half is taken is followed by one this much longer."""
_SHORTLIST = 16
_FIRST_WAVE, _LONGEST_WAVE = 2, 64
_SPANNED = 0.6  # if the matched points span this share of the features in an overlap, all of it is shared
_LEAST_SHARED = 0.2  # of either picture. What is smaller in both is a motif, and not what they are pictures of.
_CONTAINED = 0.9
_BEYOND_DOUBT, _LEAST_BACKING = 60, 0.6  # with fewer matched points, a link needs this `Probe.backing`
_IN_PLACE = 0.01  # of the side: how far the corners of a copy may lie from the original's
_THUMBNAIL, _SAME_TONE = 24, 12  # copies differ by at most so many values of 255, at this size
_FEWEST_POINTS, _MOST_POINTS, _LEAST_PROMISE = 6, 80, 16  # matched points that suggest a motif
_AGREEING = 0.4  # intersection over union
_SEEDS = 3  # in one picture


class Seed(NamedTuple):
    """A part of a picture that others may share."""

    promise: float
    picture: int
    box: Box


@dataclass
class Survey:
    links: list[Link] = field(default_factory=list)
    """Among pictures that are no copies."""
    copies: dict[int, int] = field(default_factory=dict)
    """The picture that each copy is of, which is itself none."""
    seeds: list[Seed] = field(default_factory=list)


def survey_of(prober: Prober, pictures: Sequence[int], workers: Workers, progress: ProgressCallback) -> Survey:
    """A picture that turns out to be a copy is neither searched with nor found again, so copies crowd nothing out."""
    survey, is_open = Survey(), prober.collection.allowed.copy()
    has_copies, doubts = set[int](), dict[tuple[int, int], float]()
    for run in waves(len(pictures)):
        wave = [picture for picture in pictures[run] if is_open[picture]]
        found = workers.map(partial(_search, prober, is_open.copy()), wave)
        for done, (picture, (links, candidates)) in enumerate(zip(wave, found, strict=True)):
            doubts |= {(picture, one.picture): one.confidence for one in candidates if not one.match}
            # A copy or a crop shares all that it shows, which points to no motif.
            cuts = {link.target.picture for link in links if _is_cut_from_one(link)}
            survey.seeds += _seeds(prober, picture, [one for one in candidates if one.picture not in cuts])
            for link in links:
                other = link.target.picture
                if link.is_copy and is_open[picture] and is_open[other] and other not in has_copies:
                    survey.copies[other], is_open[other] = picture, False
                    has_copies.add(picture)
                else:
                    survey.links.append(link)
            progress(Progress("Searching with each picture", run.start + done + 1, len(pictures)))
    progress(Progress("Searching with each picture", len(pictures), len(pictures)))

    def of_original(end: End) -> End:
        if (original := survey.copies.get(end.picture)) is None:
            return end
        return End(original, rescaled(end.box, prober.sizes[end.picture], prober.sizes[original]), end.overlap)

    def stands(link: Link) -> bool:
        if max(area(end.box) / prober.sizes[end.picture].prod() for end in link[:2]) < _LEAST_SHARED:
            return False
        # Alike pictures judge each other, so a bare match is weighed against the other verdict.
        other = doubts.get((link.target.picture, link.source.picture), 1)
        return not link.is_alike or link.confidence >= SURE or link.confidence + other >= 1

    standing = filter(stands, survey.links)
    links = [link._replace(source=of_original(link.source), target=of_original(link.target)) for link in standing]
    survey.links = trusted([link for link in links if link.source.picture != link.target.picture])
    survey.seeds = [seed for seed in survey.seeds if is_open[seed.picture]]
    return survey


def waves(count: int) -> Iterator[slice]:
    """The searches of a wave run side by side, and know what the earlier waves found.

    Their lengths do not follow the number of threads, so neither does the result.
    """
    start, length = 0, _FIRST_WAVE
    while start < count:
        yield slice(start, start + length)
        start, length = start + length, min(2 * length, _LONGEST_WAVE)


def _search(prober: Prober, is_open: Array, picture: int) -> tuple[list[Link], list[Candidate]]:
    """Also gives the last shortlist, guesses included."""
    if (probe := prober.probe(picture)) is None:
        return [], []
    wanted, count, links = is_open.copy(), _SHORTLIST, list[Link]()
    wanted[picture] = False
    while True:
        candidates = probe.among(wanted, count)
        found = [_link(prober, picture, probe, one) for one in candidates if one.match]
        links += found
        if 2 * sum(link.is_copy for link in found) <= count:
            return links, candidates
        wanted[[link.target.picture for link in found]] = False
        count *= WIDENING


def _link(prober: Prober, picture: int, probe: Probe, match: Candidate) -> Link:
    assert match.transform is not None and match.pairs is not None
    size, other_size = prober.sizes[[picture, match.picture]]
    there, back = match.transform, np.linalg.pinv(match.transform)
    box, other_box = carried(whole(other_size), back, size), carried(whole(size), there, other_size)
    matched = extent(match.pairs[:, :2], size)
    overlap, other_overlap = overlap_under(there, size, other_size), overlap_under(back, other_size, size)
    # Any small thing in two pictures makes them overlap in part, so that alone shows nothing of what is round it.
    is_partial = max(overlap, other_overlap) < _CONTAINED
    if is_partial or _count_in(probe.points, matched) < _SPANNED * _count_in(probe.points, box):
        box, other_box = matched, extent(match.pairs[:, 2:], other_size)
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    is_in_place = abs(moved(corners * size, there) / other_size - corners).max() < _IN_PLACE
    return Link(
        End(picture, box, overlap),
        End(match.picture, other_box, other_overlap),
        len(match.pairs),
        match.confidence,
        bool(is_in_place) and _look_alike(prober, [picture, match.picture]),
        len(match.pairs) >= _BEYOND_DOUBT or probe.backing(match) >= _LEAST_BACKING,
    )


def _is_cut_from_one(link: Link) -> bool:
    return link.strength > 2 * _MOST_POINTS and max(link.source.overlap, link.target.overlap) >= _CONTAINED


def _count_in(points: Array, box: Box) -> int:
    return int(((points >= box[:2]) & (points <= box[2:])).all(axis=1).sum())


def _look_alike(prober: Prober, pictures: list[int]) -> bool:
    crops = prober.collection.crops(pictures, list(map(whole, prober.sizes[pictures])), 4 * _THUMBNAIL, grey=True)
    small = [Image.fromarray(crop.pixels).resize((_THUMBNAIL,) * 2, Image.Resampling.BOX) for crop in crops if crop]
    return len(small) == 2 and bool(np.ptp(np.array(small), axis=0).max() <= _SAME_TONE)


def _seeds(prober: Prober, picture: int, candidates: Sequence[Candidate]) -> list[Seed]:
    """The places where the points that other pictures match lie together, whatever the verdict on the whole."""
    pairs = [one.pairs[:, :2] for one in candidates if one.pairs is not None and len(one.pairs) >= _FEWEST_POINTS]
    boxes = np.array([extent(points, prober.sizes[picture]) for points in pairs]).reshape(-1, 4)
    # No single picture may decide, however many points it matches: it may be another view of the whole scene.
    weights = np.array([min(len(points), _MOST_POINTS) for points in pairs])
    agree, seeds = overlaps(boxes) >= _AGREEING, list[Seed]()
    while len(seeds) < _SEEDS and weights.any():
        own = agree[np.argmax(agree @ weights)] & (weights > 0)
        if (promise := float(weights[own].sum())) < _LEAST_PROMISE:
            break
        seeds.append(Seed(promise, picture, tuple(np.median(boxes[own], axis=0).tolist())))
        weights[own] = 0
    return seeds
