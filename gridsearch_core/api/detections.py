"""What a detector found."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, cast

from ..base.arguments import at_least_one
from ..base.display import Drawn
from ..base.errors import InputError
from ..base.results import Box, Detection, Hit, Record, Skipped
from ..input.working_pixels import Picture
from ..pipeline.registry import Registry
from ..pipeline.sources import Sources
from .batches import BatchReport, Finding, best_guesses
from .named_examples import Labelled, icon_of


class Detections(list[Detection], Drawn):
    """The matches, picture by picture, and in each the surest first. A video gives each appearance's best frame."""

    def __init__(
        self,
        hits: Sequence[Detection],
        skipped: list[Skipped],
        whole: BatchReport,
        examples: Mapping[str, Sequence[Labelled]],
        sources: Sources,
    ) -> None:
        """`whole` is the report, but for its findings."""
        super().__init__(hit for hit in hits if hit.match)
        self.guesses = sorted((hit for hit in hits if not hit.match), key=lambda hit: -hit.confidence)
        """The surest of the hits that are no matches, for review."""
        self.skipped = skipped
        self.pictures = whole.searched or 0
        """How many were looked at, pages and frames included."""
        self._whole, self._examples = whole, examples
        self._sources: Sources | None = sources
        self._pictures = {hit.id: hit._picture for hit in hits}

    def __getstate__(self) -> dict[str, object]:
        """A plugin's classes may not be there to unpickle."""
        return vars(self) | {"_sources": None}

    def by_object(self, *, icons: bool = True) -> BatchReport:
        """As a batch of searches would give them. With `icons`, each object's first example is read, to show it by."""
        hits, guesses, sources = _by_name(self), _by_name(self.guesses), self._sources or Sources(Registry(()))

        def finding(name: str, examples: Sequence[Labelled]) -> Finding:
            icon = icon_of(examples[0], sources.read) if icons else None
            return Finding([one.label for one in examples], hits[name], True, icon, best_guesses(guesses[name]))

        return replace(self._whole, queries={name: finding(name, own) for name, own in self._examples.items()})

    def preview(self, picture_id: str, longest: int = 640, box: Box | None = None) -> Picture:
        """A picture in which something was found, or a box in it. A file is read again, unless it has changed."""
        if (read := self._pictures.get(picture_id)) is None:
            raise InputError(f"Nothing was found in a picture with the id {picture_id!r}.")
        return cast(Picture, read(at_least_one("longest", longest), box))

    def to_records(self) -> list[Record]:
        """A flat dict for each, object by object, with the columns of the CSV export. `query` is the object's name."""
        return self.by_object(icons=False).to_records()

    def to_json(self) -> dict[str, Any]:
        found, skipped = [one.to_json() for one in self], list(map(asdict, self.skipped))
        return {"found": found, "pictures": self.pictures, "skipped": skipped}


def _by_name(hits: Iterable[Detection]) -> dict[str, list[Hit]]:
    by_name = defaultdict[str, list[Hit]](list)
    for hit in sorted(hits, key=lambda hit: -hit.confidence):
        by_name[hit.name].append(hit)
    return by_name
