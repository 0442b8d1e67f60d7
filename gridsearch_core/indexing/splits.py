"""Dealing the pictures of an index out to shards."""

from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import StoreError
from ..base.results import ProgressCallback
from ..store.copies import new_indexes, require_outside
from ..store.snapshot import Snapshot
from .transfer import Transfer, manifest_like, require_vocabulary


def split(source: Snapshot, targets: Sequence[Path], progress: ProgressCallback) -> list[int]:
    for target in targets:
        require_outside(target, source.folder)
    for one, other in permutations(targets, 2):
        if one.is_relative_to(other):
            fault = "is named twice" if one == other else f"lies inside {other}"
            raise StoreError(f"{one} {fault}: give each shard a folder of its own.")
    require_vocabulary(source)
    with new_indexes(targets) as manifests:
        shards, transfer = _dealt(source, len(targets)), Transfer("splitting", len(source), progress)
        for shard, target in enumerate(targets):
            own = [(source, shards == shard)]
            manifests.append(manifest_like(source, target, transfer.write(target, own), own))
    return [int(np.count_nonzero(shards == shard)) for shard in range(len(targets))]


def _dealt(source: Snapshot, count: int) -> Array:
    """Each picture's shard, or -1 if it was removed."""
    files: dict[str | None, list[int]] = {}
    for picture, entry in source.numbered_entries():
        if entry.place:
            files.setdefault(entry.file, []).append(picture)
    shards, loads = np.full(len(source.alive), -1, np.int32), np.zeros(count, np.int64)
    for parts in sorted(files.values(), key=len, reverse=True):
        shards[parts] = emptiest = loads.argmin()
        loads[emptiest] += len(parts)
    # The other pictures level the shards, fullest first. They go in runs, which leaves most segments whole.
    stills, undealt = np.flatnonzero(source.alive & (shards < 0)), len(source)
    for place, shard in enumerate(np.argsort(-loads, kind="stable")):
        share = max(0, undealt // (count - place) - loads[shard])
        shards[stills[:share]] = shard
        stills, undealt = stills[share:], undealt - loads[shard] - share
    return shards
