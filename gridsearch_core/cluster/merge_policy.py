"""Which segments to merge, given that many merges can run at once."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..store.manifest import SegmentFiles
from ..store.writer import TIER, fits

# A picture is written again once for each power of this between a task's pictures and a full segment.
_FAN_IN = 8


@dataclass(frozen=True)
class SizedSegment:
    files: SegmentFiles
    stored: int
    """Its pictures, the deleted ones included."""

    @property
    def pictures(self) -> int:
        return self.stored - len(self.files.deleted)

    @property
    def size(self) -> int:
        return self.files.arrays.size * self.pictures // self.stored


def _fit(parts: list[SizedSegment]) -> bool:
    return fits(sum(part.size for part in parts), sum(part.pictures for part in parts))


def merges_midway(parts: Iterable[SizedSegment]) -> Iterator[list[SizedSegment]]:
    """Of segments that are alike in size: as many as the fan-in, or as fill a segment."""
    levels: dict[int, list[SizedSegment]] = {}
    for part in parts:
        if _fit([part, part]):
            group = levels.setdefault(int(math.log(part.pictures, _FAN_IN)), [])
            if not _fit([*group, part]):
                yield group.copy()
                group.clear()
            group.append(part)
            if len(group) == _FAN_IN:
                yield group.copy()
                group.clear()


def merges_at_end(parts: Iterable[SizedSegment]) -> list[list[SizedSegment]]:
    """By the rules of a local commit: sizes fall by tiers, and no segment is mostly deleted."""
    groups: list[list[SizedSegment]] = []
    for part in sorted(parts, key=lambda part: part.pictures):
        if groups and part.pictures < TIER * sum(p.pictures for p in groups[-1]) and _fit([*groups[-1], part]):
            groups[-1].append(part)
        else:
            groups.append([part])
    return [group for group in groups if len(group) > 1 or 2 * group[0].pictures < group[0].stored]
