"""What a detector found."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, cast

from ..base.arguments import at_least_one
from ..base.display import Drawn
from ..base.errors import InputError
from ..base.results import Box, Detection, Record, Skipped, records_of
from ..input.working_pixels import Picture
from ..pipeline.registry import Registry
from ..pipeline.sources import Sources
from .batches import BatchReport, Finding
from .named_examples import Labelled, icon_of


class Detections(list[Detection], Drawn):
    """Picture by picture, and in each the surest first. A video gives the best frame of each appearance."""

    def __init__(
        self,
        found: Iterable[Detection],
        skipped: list[Skipped],
        pictures: int,
        examples: Mapping[str, Sequence[Labelled]],
        unusable: Sequence[Skipped],
        sources: Sources,
    ) -> None:
        super().__init__(found)
        self.skipped = skipped
        self.pictures = pictures
        """How many were looked at, pages and frames included."""
        self._examples, self._unusable = examples, unusable
        self._sources: Sources | None = sources
        self._pictures = {hit.id: hit._picture for hit in self}

    def __getstate__(self) -> dict[str, object]:
        """A plugin's classes may not be there to unpickle."""
        return vars(self) | {"_sources": None}

    def by_object(self) -> BatchReport:
        """As a batch of searches would give them, with the objects that were not found too."""
        hits, read = self._hits(), (self._sources or Sources(Registry(()))).read
        findings = {
            name: Finding([one.label for one in own], [*hits[name]], True, _icon=icon_of(own[0], read))
            for name, own in self._examples.items()
        }
        return BatchReport(findings, [*self._unusable, *self.skipped])

    def preview(self, picture_id: str, longest: int = 640, box: Box | None = None) -> Picture:
        """A picture in which something was found, or a box in it. A file is read again, unless it has changed."""
        if (read := self._pictures.get(picture_id)) is None:
            raise InputError(f"Nothing was found in a picture with the id {picture_id!r}.")
        return cast(Picture, read(at_least_one("longest", longest), box))

    def to_records(self) -> list[Record]:
        """A flat dict for each, object by object, with the columns of the CSV export. `query` is the object's name."""
        return list(records_of(self._hits()))

    def to_json(self) -> dict[str, Any]:
        found, skipped = [one.to_json() for one in self], list(map(asdict, self.skipped))
        return {"found": found, "pictures": self.pictures, "skipped": skipped}

    def _hits(self) -> dict[str, list[Detection]]:
        hits = defaultdict(list, {name: list[Detection]() for name in self._examples})
        for found in sorted(self, key=lambda found: (not found.match, -found.confidence)):
            hits[found.name].append(found)
        return hits
