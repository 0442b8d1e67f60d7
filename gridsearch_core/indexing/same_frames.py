"""Reading the stored frames of videos again. Sampling anew could choose others, and lose these with their labels."""

from collections.abc import Mapping
from dataclasses import replace

from ..base.results import Progress, Skipped
from ..input.locations import location_of
from .file_changes import holdings
from .file_records import Wanted, read_parts, record_in
from .intake import Intake


def read_same_frames(intake: Intake, outdated: Mapping[str, str]) -> dict[str, str]:
    """Returns the pictures that are still `outdated`: those of other files, and of files that have changed."""
    committer, left = intake.committer, dict(outdated)
    files = holdings(committer.writer.snapshot.find_all(outdated).values())
    films = {name: {e.id: e for e in held} for name, held in files.items() if any(entry.span for entry in held)}
    total = sum(map(len, films.values()))
    for name, waiting in films.items():
        wanted = Wanted(location_of(name), places={entry.place for entry in waiting.values()})
        for _, outcome in read_parts(committer.pipeline, committer.workers, [wanted]):
            if isinstance(outcome, Skipped):
                break
            record = record_in(outcome)
            if (entry := waiting.pop(record.entry.id, None)) is None or entry.digest != record.entry.digest:
                break
            intake.keep(replace(record, entry=replace(entry, size=record.entry.size, taken=record.entry.taken)))
            del left[entry.id]
            committer.progress(Progress("reading frames again", len(outdated) - len(left), total))
            intake.commit_if_full(to_come=len(left))
        else:
            intake.report.replaced += [] if waiting else [name]
    if intake.batch:
        intake.commit(to_come=len(left))
    return left
