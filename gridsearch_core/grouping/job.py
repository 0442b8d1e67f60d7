"""From one commit of an index to its groups."""

import copy
from collections import defaultdict

import numpy as np
import xxhash

from ..base.arrays import Array
from ..base.errors import ShardError
from ..base.groups import Group, Member
from ..base.results import Box, ProgressCallback
from ..indexing.workers import Workers
from ..input.conditions import Where
from ..pipeline.stages import Pipeline
from ..plugin import Field
from ..search.catalogue import in_file_order
from ..search.changed_files import has_changed
from ..search.filters import allowed_by
from ..search.searcher import Searcher
from ..search.stored_pictures import content_of
from ..store.entries import Entry
from ..store.view import View
from .links import Places, rescaled, whole
from .motifs import motifs
from .probes import Prober
from .scenes import scenes
from .survey import survey_of


def find_groups(
    searcher: Searcher,
    pipeline: Pipeline,
    where: Where | None,
    of_motifs: bool,
    threads: int | None,
    progress: ProgressCallback,
) -> list[Group]:
    """`pipeline` is from `for_grouping`."""
    view = searcher.snapshot
    if view.missing:
        raise ShardError(view.missing[0], "did not answer, and groups cannot be marked as partial")
    allowed = np.flatnonzero(allowed_by(where, view))
    entries = dict(zip(allowed.tolist(), view.read(allowed), strict=True))
    # By name, so that the order in which pictures are stored decides nothing.
    pictures = sorted(entries, key=lambda n: in_file_order(entries[n].id, len(entries[n].place)))
    field = searcher.collection().fields[pipeline.scorers[0].component.field]
    firsts = dict[object, int]()
    original_of = {n: firsts.setdefault(_content(view, field, n, entries[n]), n) for n in pictures}
    distinct = list(firsts.values())
    prober = Prober(Searcher(searcher.pipeline, _only(view, distinct), searcher.models), pipeline)
    with Workers(threads) as workers:
        survey = survey_of(prober, distinct, workers, progress)
        found = motifs(prober, survey, workers, progress) if of_motifs else scenes(survey.links)

    copies_of = defaultdict[int, list[int]](list)
    for picture, original in original_of.items():
        copies_of[survey.copies.get(original, original)].append(picture)
    if not of_motifs:
        alone = copies_of.keys() - {picture for places in found for picture in places}
        found += [{picture: whole(field.sizes[picture])} for picture in alone if len(copies_of[picture]) > 1]
    rank = {picture: at for at, picture in enumerate(pictures)}
    changed = {n for places in found for original in places for n in copies_of[original] if has_changed(entries[n])}

    def numbered(places: Places) -> list[tuple[int, Member]]:
        boxes = ((n, box, field.sizes[original]) for original, box in places.items() for n in copies_of[original])
        return sorted((rank[n], _member(entries[n], box, size, n in changed)) for n, box, size in boxes)

    ordered = sorted(map(numbered, found), key=lambda members: (-len(members), [at for at, _ in members]))
    return [Group([member for _, member in members]) for members in ordered]


def _content(view: View, field: Field, picture: int, entry: Entry) -> object:
    """Equal for pictures with the same pixels, whether they are files, pages or frames, or came from memory."""
    rows = np.arange(field.row_counts[picture])
    if not len(rows):
        return entry.size, entry.place, content_of(*view.locate(picture))
    pictures = np.full(len(rows), picture)
    stored = field.terms(pictures, rows).tobytes() + field.points(pictures, rows).xy.tobytes()
    return entry.size, xxhash.xxh3_128_digest(stored)


def _only(view: View, pictures: list[int]) -> View:
    """As if all others had been removed. With a filter, a reranker would search a second time without it."""
    part = copy.copy(view)
    part.alive = np.zeros_like(view.alive)
    part.alive[pictures] = True
    return part


def _member(entry: Entry, box: Box, working_size: Array, changed: bool) -> Member:
    x0, y0, x1, y1 = rescaled(box, working_size, entry.size)
    inside = x0, y0, min(x1, entry.size[0]), min(y1, entry.size[1])
    return Member(entry.id, inside, entry.size, dict(entry.metadata), **entry.whereabouts(), changed=changed)
