"""What the page and the terminal both say."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gridsearch_core import Box, Hit, IndexInfo
from gridsearch_core.base.screen_time import appearance_count, by_video, finds, pictures_matched, seconds_shown, span

if TYPE_CHECKING:
    from gridsearch_core import BatchReport, Finding

GUESSES = "the closest of the rest, with too little evidence to call a match."
CUT_SHORT = "There are more matches than --top lets through: raise it to see the rest."
OWN_PICTURE = "the query's own picture"
CHANGED = "its file has changed since it was indexed"
TOTALS = ("Pictures", "Appearances", "On screen")

# Control characters, line separators, the marks that reorder text, and the stand-ins for bytes that are not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def short_name(picture_id: str) -> str:
    """A file's path from the working folder, if it lies below it; otherwise the id."""
    path, here = Path(picture_id), Path.cwd()
    return str(path.relative_to(here)) if path.is_relative_to(here) else picture_id


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def contents(facts: IndexInfo) -> str:
    pictures = counted(facts.pictures - facts.frames, "picture")
    videos = f"{counted(facts.frames, 'frame')} of {counted(facts.videos, 'video')}"
    return f"{pictures} and {videos}" if facts.videos else pictures


def box_text(box: Box) -> str:
    """In the form that `--box` takes."""
    return ",".join(str(round(edge)) for edge in box)


def clock(seconds: float) -> str:
    """As a player shows it, to a tenth of a second: 1:02.5, or 2:01:02.5 with hours."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{tenths / 10:04.1f}"


def place_name(hit: Hit) -> str:
    """The file that a hit is in, and where in it."""
    if not (hit.file and (hit.member or hit.page)):
        return short_name(hit.video or hit.id)
    return ", ".join([short_name(hit.file), *filter(None, (hit.member, f"page {hit.page}" if hit.page else None))])


def when(hit: Hit) -> str:
    """An appearance from start to end. Empty for a picture."""
    return " to ".join(map(clock, span(hit))) if hit.video else ""


def verdict(hits: Sequence[Hit], complete: bool = True) -> str:
    found, pictures, videos = len(finds(hits)), pictures_matched(hits), len(by_video(hits))
    if not complete and not found:
        return f"More matched than {OWN_PICTURE}."
    if not found:
        return f"Nothing matched but {OWN_PICTURE}." if any(hit.is_query for hit in hits) else "Nothing matched."
    least = "" if complete else "at least "
    times = f" {least}{found:,} times" if found > pictures + videos else ""
    places = " and ".join(counted(count, noun) for count, noun in ((pictures, "picture"), (videos, "video")) if count)
    duration = f", on screen for {least}{clock(seconds_shown(hits))}" if videos else ""
    return f"Found{times} in {least}{places}{duration}."


def batch_verdict(findings: Collection["Finding"]) -> str:
    found = sum(map(is_found, findings))
    return f"Found {found:,} of {counted(len(findings), 'object')}."


def is_found(finding: "Finding") -> bool:
    return bool(finds(finding.hits)) or not finding.complete


def scope(report: "BatchReport") -> str:
    """What was searched, and what counted as a match."""
    frames = " and frames" if any(hit.video for hits in report.hits.values() for hit in hits) else ""
    sentences = [] if report.searched is None else [f"Searched {counted(report.searched, 'picture')}{frames}."]
    if report.min_confidence is not None:
        sentences.append(f"A match is a hit with a confidence of {report.min_confidence:g} or more.")
    return " ".join(sentences)


def totals(matches: Sequence[Hit], complete: bool) -> list[str]:
    """The figures under `TOTALS`. A plus marks those that may be too low."""
    figures = f"{pictures_matched(matches):,}", f"{appearance_count(matches):,}", clock(seconds_shown(matches))
    return [figure + ("" if complete else "+") for figure in figures]
