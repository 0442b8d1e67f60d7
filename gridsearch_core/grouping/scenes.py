"""From links to groups of pictures that show the same thing.

Pictures that mostly overlap form the core of a group. A picture that holds the thing only as a part, as a collage does,
is a guest: it can be in many groups, and joins none of them to another.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ..base.boxes import area
from ..base.results import Box
from .links import SAME_PLACE, Link, Places, common

_STRONG = 30  # matched points


def scenes(links: Sequence[Link]) -> list[Places]:
    core_of = cores(links)
    sizes, groups = Counter(core_of.values()), defaultdict[int, Places](dict)
    visits = defaultdict[tuple[int, int], list[Link]](list)
    for link in _strongest_first(links):
        part, holder = sorted(link[:2], key=lambda end: (-end.overlap, end.picture))
        if core_of[part.picture] == core_of[holder.picture]:
            for end in (part, holder):
                groups[core_of[end.picture]].setdefault(end.picture, end.box)
        else:
            visits[core_of[part.picture], holder.picture].append(Link(part, holder, link.strength))
    for (core, guest), (best, *others) in visits.items():
        if others or best.strength >= _STRONG or 1 in (sizes[core], sizes[core_of[guest]]):
            groups[core].setdefault(best.source.picture, best.source.box)
            groups[core][guest] = best.target.box
    return fused(groups.values())


def trusted(links: Sequence[Link]) -> list[Link]:
    """A link that is not backed founds no group. It may bring further views to one, if they resemble nothing else."""
    core_of = {end.picture: end.picture for link in links for end in link[:2]}
    core_of |= cores([link for link in links if link.is_backed])
    sizes, resembles = Counter(core_of.values()), defaultdict[int, set[int]](set)
    for link in links:
        a, b = (core_of[end.picture] for end in link[:2])
        if not link.is_backed and a != b:
            resembles[a].add(b)
            resembles[b].add(a)

    def stands(link: Link) -> bool:
        small, large = sorted((core_of[end.picture] for end in link[:2]), key=sizes.__getitem__)
        return link.is_backed or small == large or (sizes[large] > 1 and resembles[small] == {large})

    return list(filter(stands, links))


def cores(links: Sequence[Link]) -> dict[int, int]:
    """A name for each linked picture's core. Two cores of several pictures join only by links with no common end."""
    core_of = {end.picture: end.picture for link in links for end in link[:2]}
    members = {picture: [picture] for picture in core_of}

    def join(a: int, b: int) -> None:
        small, large = sorted((core_of[a], core_of[b]), key=lambda core: len(members[core]))
        if small != large:
            core_of.update(dict.fromkeys(members[small], large))
            members[large] += members.pop(small)

    pairs = [(link.source.picture, link.target.picture) for link in _strongest_first(links) if link.is_alike]
    for a, b in pairs:
        if 1 in (len(members[core_of[a]]), len(members[core_of[b]])):
            join(a, b)
    while True:
        between = defaultdict[frozenset[int], list[set[int]]](list)
        for a, b in pairs:
            if core_of[a] != core_of[b]:
                between[frozenset((core_of[a], core_of[b]))].append({a, b})
        if not (firm := [ends[0] for ends in between.values() if not set.intersection(*ends)]):
            return core_of
        for ends in firm:
            join(*ends)


def fused(groups: Iterable[Places], least_size: float = 0) -> list[Places]:
    """Each group goes into a larger one that has more than half of its pictures, at the same places.

    A box is at the same place as one that holds it only if it has `least_size` of that one's area.
    """

    def is_same(one: Box, other: Box) -> bool:
        small, large = sorted(map(area, (one, other)))
        return common(one, other) >= SAME_PLACE and small >= least_size * large

    kept: list[Places] = []
    slots_of = defaultdict[int, list[int]](list)
    for group in sorted(groups, key=lambda group: (-len(group), min(group))):
        shared = Counter(
            slot for picture, box in group.items() for slot in slots_of[picture] if is_same(box, kept[slot][picture])
        )
        slot, count = next(iter(shared.most_common(1)), (0, 0))
        if 2 * count <= len(group):
            slot = len(kept)
            kept.append({})
        for picture in sorted(group.keys() - kept[slot].keys()):
            kept[slot][picture] = group[picture]
            slots_of[picture].append(slot)
    return kept


def _strongest_first(links: Iterable[Link]) -> list[Link]:
    """One for each pair of pictures."""
    best: dict[frozenset[int], Link] = {}
    for link in sorted(links, key=lambda link: (-link.strength, link.source.picture, link.target.picture)):
        best.setdefault(frozenset((link.source.picture, link.target.picture)), link)
    return list(best.values())
