"""What `Index.groups` returns."""

from dataclasses import dataclass, field
from typing import Any

from .results import Box, Metadata


@dataclass(frozen=True)
class Member:
    """One picture of a group."""

    id: str
    box: Box
    """What it shares with the others, in pixels of the upright, full-size picture."""
    size: tuple[int, int]
    """The picture's width and height."""
    metadata: Metadata = field(default_factory=dict)
    video: str | None = None
    time: float | None = None
    file: str | None = None
    """The path or URL of the file that holds the picture. None if it was added from memory."""
    page: int | None = None
    member: str | None = None
    """Its name in an archive."""
    changed: bool = False
    """Whether its file now has other content. It is the picture that was indexed which belongs to the group."""

    def to_json(self) -> dict[str, Any]:
        place = {"video": self.video, "time": self.time, "page": self.page, "member": self.member}
        within = {key: value for key, value in place.items() if value is not None}
        return {
            "id": self.id,
            "box": [round(edge, 1) for edge in self.box],
            "size": list(self.size),
            **({"changed": True} if self.changed else {}),
            **(within and {"file": self.file, **within}),
        }


@dataclass(frozen=True)
class Group:
    """Two or more pictures that show the same thing."""

    members: list[Member]
    """In order of id, with pages and frames in their own order."""

    def to_json(self) -> dict[str, Any]:
        return {"members": [member.to_json() for member in self.members]}
