"""What has become of stored files: which have vanished, which have moved, and which may be pruned."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path

from ..results import Skipped


def has_vanished(name: str) -> bool:
    """Not if the file system merely will not say. A file that a link now leads to has another id."""
    try:
        return os.path.realpath(name, strict=True) != name
    except (FileNotFoundError, NotADirectoryError):
        return not os.path.lexists(name)
    except OSError:
        return False


def origins(left: Mapping[str, str], arrived: Mapping[str, str]) -> dict[str, str]:
    """The old path of each new one that has one. Both arguments give digests by path.

    Of identical files, those whose paths end most alike are paired first, so that each keeps its own metadata.
    """
    old, new = ({name: name.split(os.sep) for name in sorted(side)} for side in (left, arrived))  # noqa: PTH206
    paired = {}
    for depth in range(max(map(len, old.values()), default=0), -1, -1):
        waiting = defaultdict(list)
        for name, parts in reversed(old.items()):
            waiting[left[name], *parts[::-1][:depth]].append(name)
        for name, parts in list(new.items()):
            if alike := waiting.get((arrived[name], *parts[::-1][:depth])):
                paired[name] = alike.pop()
                del new[name], old[paired[name]]
    return paired


def prunable(stored: Iterable[str], read: Collection[str], folders: Iterable[Path]) -> tuple[list[str], list[Skipped]]:
    """The stored files that have vanished from `folders`, and the folders that are spared.

    A drive that is not mounted looks like an empty folder, so nothing is pruned below one where no picture was `read`.
    """
    occupied = {folder for name in read for folder in Path(name).parents}
    named, is_there = set(folders), cache(os.path.lexists)
    pruned = []
    spared: Counter[Path] = Counter()
    for name in stored:
        if name not in read and not named.isdisjoint(above := Path(name).parents) and has_vanished(name):
            if (nearest := next(filter(is_there, above))) in occupied:
                pruned.append(name)
            else:
                spared[nearest] += 1
    reason = "it holds no pictures and may not be mounted, so its {} in the index are not pruned"
    return pruned, [Skipped(str(folder), reason.format(count)) for folder, count in spared.items()]
