"""The answers of all members, joined: one picture, a page of them, and the facts that a filter rests on."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..base.errors import InputError
from ..base.results import Box, Listing, PictureInfo, Stored, note_provenance
from ..input.pictures import Longest, Picture, checked_box
from ..pipeline.precomputed import Precomputed
from ..store.entries import Entry
from . import questions
from .catalogue import in_file_order, picture_info
from .filters import Facts, Filter, summed
from .members import Members
from .names import check_available, is_name, spelling_of
from .parts import is_copy
from .questions import Held, Selection


@dataclass(frozen=True)
class StoredPicture:
    entry: Entry
    content: str
    member: str

    def info(self, index: str) -> PictureInfo:
        note_provenance(info := picture_info(self.entry), index, self.content)
        return info

    def read(self, members: Members, longest: Longest, box: Box | None = None, margin: float = 0) -> Picture:
        box = None if box is None else checked_box(box, *self.entry.size)
        x0, y0, x1, y1 = box or (0, 0, *self.entry.size)
        length = longest(x1 - x0, y1 - y0) if callable(longest) else longest or max(x1 - x0, y1 - y0)
        sides = length if isinstance(length, tuple) else (length, length)
        return members.ask(self._holder(members), questions.pixels, self.entry.id, sides, box, margin)

    def features(self, members: Members) -> Precomputed:
        return Precomputed(**vars(members.ask(self._holder(members), questions.given_features, self.entry.id)))

    def _holder(self, members: Members) -> str:
        """The members are others if a server has since taken the place of a folder."""
        return (
            self.member if self.member in members.names else require(members, Stored(self.entry.id), self.member).member
        )


def look_up(members: Members, name: object) -> StoredPicture | None:
    """A picture by its id or path, or the first of a file."""
    if not is_name(name):
        return None
    given = (spelling := spelling_of(name)).given
    found = _distinct(members.ask_all(questions.first_named, spelling))
    return min(
        found, key=lambda one: (one.entry.id != given, in_file_order(one.entry.id, len(one.entry.place))), default=None
    )


def require(members: Members, name: object, index: str) -> StoredPicture:
    if (found := look_up(members, name)) is None:
        name = name.id if isinstance(name, Stored) else name
        check_available(members.missing, [str(name)])
        raise InputError(f"There is no picture '{name}' in the index {index}.")
    return found


def infos_by_id(members: Members, ids: Iterable[str], index: str) -> dict[str, PictureInfo]:
    """Of those that there are."""
    return {one.entry.id: one.info(index) for one in _distinct(members.ask_all(questions.with_ids, list(ids)))}


def facts_for(members: Members, wanted: Filter) -> Facts:
    return summed(members.ask_all(questions.filter_facts, wanted).values(), members.missing) if wanted else {}


def listing(members: Members, selection: Selection, start: int, count: int, index: str) -> Listing:
    # Which of a shard's pictures come before the page is known only once all lists have been merged.
    skipped = start if len(members.names) == 1 else 0
    facts = facts_for(members, selection.filter)
    totals, lists = zip(
        *members.ask_all(questions.listed, selection, facts, skipped, start + count).values(), strict=True
    )
    in_order = sorted({named for own in lists for named in own}, key=lambda named: in_file_order(*named))
    ids = [picture_id for picture_id, _ in in_order[start - skipped :][:count]]
    infos = infos_by_id(members, ids, index)
    return Listing([infos[picture_id] for picture_id in ids if picture_id in infos], sum(totals))


def _distinct(answers: dict[str, list[Held]]) -> list[StoredPicture]:
    seen: dict[str, tuple[Entry, str]] = {}
    found = (StoredPicture(held.entry, held.content, member) for member, own in answers.items() for held in own)
    return [one for one in found if not is_copy(one.entry, one.member, seen)]
