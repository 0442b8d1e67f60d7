"""All that is asked of one index, besides a search. It is in plain data, so that a server can be asked too."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import xxhash

from ..base.arrays import Array
from ..base.errors import PictureError
from ..base.results import Box
from ..input.pictures import Picture
from ..store.entries import Entry
from ..store.manifest import Vocabulary
from ..store.segment import ArraySegment
from ..store.view import View
from . import filters
from .filters import Facts, Filter
from .names import Spelling, find, find_each
from .searcher import Searcher
from .stored_features import StoredFeatures, stored_features
from .stored_pictures import content_of, read_stored

_marks: WeakKeyDictionary[object, str] = WeakKeyDictionary()


@dataclass(frozen=True)
class Held:
    entry: Entry
    content: str
    """As from `content_of`."""


@dataclass(frozen=True)
class Selection:
    filter: Filter
    containing: str = ""
    """A part of the id."""
    name: str = ""
    """A part of the name without its folders."""
    video: str = ""
    """Keeps only that video's frames."""


@dataclass(frozen=True)
class Figures:
    """For `IndexInfo`."""

    counts: dict[str, int]
    """Its fields that add up over shards."""
    metadata_keys: list[str]
    format: int
    vocabulary: Vocabulary


@dataclass(frozen=True)
class Tally:
    """For the report of a batch."""

    searched: int
    durations: dict[str, float]
    metadata_keys: list[str]


def commit_mark(index: Searcher) -> str:
    """Equal to an earlier one, from any process, only if the index holds the same."""
    if (view := index.snapshot) not in _marks:
        _marks[view] = xxhash.xxh3_64_hexdigest(view.manifest.to_bytes())
    return _marks[view]


def picture_count(index: Searcher) -> int:
    return len(index.snapshot)


def picture_ids(index: Searcher) -> list[str]:
    return [
        name for name, is_alive in zip(index.snapshot.ids(), index.snapshot.alive.tolist(), strict=True) if is_alive
    ]


def figures(index: Searcher) -> Figures:
    view, frames, videos = index.snapshot, 0, set[str | None]()
    for first, entries in zip(view.firsts, (segment.entries for segment in view.segments), strict=False):
        own = entries.is_frame & view.alive[first : first + len(entries)]
        frames, videos = frames + int(own.sum()), videos | entries.videos(own)
    segments = view.manifest.segments
    counts = {
        "pictures": len(view),
        "videos": len(videos),
        "frames": frames,
        "features": sum(view.feature_count(name) for name in index.pipeline.features),
        "segments": len(segments),
        "index_bytes": len(view.manifest.to_bytes()) + sum(files.arrays.size for files in segments),
        "kept_bytes": sum(files.blobs.size for files in segments if files.blobs),
    }
    return Figures(counts, filters.metadata_keys(view), view.manifest.format, view.manifest.vocabulary)


def vocabulary(index: Searcher) -> dict[str, Array]:
    return dict(index.snapshot.trained)


def value_counts(index: Searcher, key: str) -> dict[str, int]:
    return filters.value_counts(key, index.snapshot)


def filter_facts(index: Searcher, wanted: Filter) -> Facts:
    return filters.facts_of(wanted, index.snapshot)


def first_named(index: Searcher, name: Spelling) -> list[Held]:
    """The picture, or the first of the file, if there is one."""
    return [_held(index.snapshot, n, index.snapshot.entry(n)) for n in find(index.snapshot, name)[:1]]


def with_ids(index: Searcher, ids: list[str]) -> list[Held]:
    return [_held(index.snapshot, *pair) for pair in index.snapshot.find_all(ids).items()]


def listed(
    index: Searcher, selection: Selection, facts: Facts, start: int, stop: int
) -> tuple[int, list[tuple[str, int]]]:
    """How many are selected, and some of them in order, each as its id and the length of its place."""
    view, catalogue = index.snapshot, index.catalogue
    allowed = filters.passing(selection.filter, view, facts)
    allowed = allowed & catalogue.containing(selection.containing) & catalogue.named(selection.name)
    chosen = catalogue.in_order(allowed & catalogue.frames_of(selection.video) if selection.video else allowed)
    return len(chosen), catalogue.ids_and_places(chosen[start:stop])


def tally(index: Searcher, wanted: Filter, facts: Facts, ids: list[Spelling] | None, files: list[str]) -> Tally:
    """The durations are those of the videos in `files`."""
    view, durations = index.snapshot, dict[str, float]()
    searched = filters.passing(wanted, view, facts)
    if ids is not None:
        named, held, _ = find_each(view, ids)
        searched = searched[sorted(named | held)]
    for frame in view.find_all(files, "holder").values():
        if frame.video and frame.span:
            durations[frame.video] = max(frame.span[1], durations.get(frame.video, 0))
    return Tally(int(np.count_nonzero(searched)), durations, filters.metadata_keys(view))


def pixels(index: Searcher, picture_id: str, longest: tuple[float, float], box: Box | None, margin: float) -> Picture:
    return read_stored(index.pipeline.sources, *_located(index.snapshot, picture_id), longest, box, margin)


def given_features(index: Searcher, picture_id: str) -> StoredFeatures:
    return stored_features(index.pipeline, *_located(index.snapshot, picture_id))


def _held(view: View, picture: int, entry: Entry) -> Held:
    return Held(entry, entry.digest or content_of(*view.locate(picture)))


def _located(view: View, picture_id: str) -> tuple[ArraySegment, int]:
    if (picture := view.find(picture_id)) is None:
        raise PictureError(picture_id, "it has been removed")
    return view.locate(picture)


QUESTIONS = (
    commit_mark,
    picture_count,
    picture_ids,
    figures,
    vocabulary,
    value_counts,
    filter_facts,
    first_named,
    with_ids,
    listed,
    tally,
    pixels,
    given_features,
)
