"""Extracting a sync's new files on this process's threads."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate

from ..base.results import Progress
from ..input.locations import Location, size_of
from .file_records import Wanted, known_among, read_parts, read_single
from .intake import Intake


class LocalExtraction:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def extract(self, pictures: Sequence[Location], others: Mapping[Location, int]) -> None:
        intake, committer, sizes = self._intake, self._intake.committer, dict(others)
        read = partial(read_single, committer.pipeline, committer.workers)
        for done, (file, outcome) in enumerate(zip(pictures, committer.workers.map(read, pictures), strict=True), 1):
            if outcome is None:
                sizes[file] = size_of(file)
            else:
                intake.take(str(file), outcome)
            committer.progress(Progress("indexing", done, len(pictures)))
            intake.commit_if_full(to_come=len(pictures) - done + len(sizes))
        self._extract_parts(sizes)

    def _extract_parts(self, sizes: Mapping[Location, int]) -> None:
        """The pictures to come, for which the vocabulary is sized, are estimated from the bytes to come."""
        intake, committer, total = self._intake, self._intake.committer, sum(sizes.values())
        bytes_read = 1.0

        def progress(number: int, before: int, size: int, unit: str, done: float, whole: float) -> None:
            nonlocal bytes_read
            bytes_read = before + size * (done / whole if done else 1)
            stage = f"indexing {'video' if unit == 'second' else 'file'} {number} of {len(sizes)}, by the {unit}"
            committer.progress(Progress(stage, int(done), math.ceil(whole)))

        def files() -> Iterator[Wanted]:
            for number, ((file, size), before) in enumerate(
                zip(sizes.items(), accumulate([0, *sizes.values()]), strict=False), 1
            ):
                progress(number, before, size, "part", 0, 1)
                known = known_among(intake.stored.get(str(file), ()), intake.known)
                yield Wanted(file, intake.frame_every, partial(progress, number, before, size), known)

        for count, (name, outcome) in enumerate(read_parts(committer.pipeline, committer.workers, files()), 1):
            intake.take(name, outcome)
            intake.commit_if_full(to_come=1 + round(count * (total / bytes_read - 1)))
