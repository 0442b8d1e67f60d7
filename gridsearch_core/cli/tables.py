"""What `search` and `detect` print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gridsearch_core import Hit, SearchResult, Skipped
from gridsearch_core.base.errors import unavailable_text
from gridsearch_core.base.screen_time import finds, in_reading_order
from gridsearch_core.report.wording import (
    CHANGED,
    CUT_SHORT,
    GUESSES,
    OWN_PICTURE,
    batch_verdict,
    box_text,
    clock,
    is_found,
    place_name,
    short_name,
    verdict,
    when,
)

from .terminal import print_line, print_table

if TYPE_CHECKING:
    from gridsearch_core import BatchReport


def print_hits(hits: SearchResult) -> None:
    matches, guesses = ([hit for hit in hits if hit.match == wanted] for wanted in (True, False))
    print_line(verdict(hits, hits.complete), style="bold green" if finds(hits) else "bold yellow")
    if matches:
        _print_rows(matches, hits)
    if not hits.complete:
        print_line(CUT_SHORT, style="yellow")
    if guesses:
        print_line()
        print_line(f"Guesses: {GUESSES}", style="yellow")
        _print_rows(guesses, hits, "dim")
    if hits.missing:
        so = f", so {unavailable_text(hits.unavailable)}" if hits.unavailable else ""
        print_line(f"These results are partial: {', '.join(hits.missing)} did not answer{so}.", style="bold yellow")


def print_batch(report: "BatchReport", by: Sequence[str] | None = None) -> None:
    """The totals come last, where a terminal leaves them in view."""
    for name, finding in report.queries.items():
        if finding.hits:
            print_line(
                f"{name}: {verdict(finding.hits, finding.complete)}",
                style="bold green" if is_found(finding) else "bold yellow",
            )
            _print_rows(in_reading_order(finding.hits), finding.hits)
            if not finding.complete:
                print_line(CUT_SHORT, style="yellow")
            print_line()
    print_line(batch_verdict(report.queries.values()), style="bold")
    print_totals(report)
    if by:
        print_totals(report, by)
    print_skipped(report.skipped)


def print_totals(report: "BatchReport", by: Sequence[str] | None = None) -> None:
    from gridsearch_core.report.totals_table import TotalsTable

    totals = TotalsTable(report, by)
    if rows := [[*figures, str(name), *values] for name, values, figures in totals.rows]:
        if by:
            print_line()
        print_table(rows, header=[*totals.headings, "Query", *totals.keys], numbers=len(totals.headings))


def print_skipped(skipped: Sequence[Skipped], *, stderr: bool = False) -> None:
    for each in skipped:
        print_line(f"Skipped {short_name(each.path)}: {each.reason}.", style="yellow", stderr=stderr)


def _print_rows(shown: Sequence[Hit], ranked: Sequence[Hit], style: str | None = None) -> None:
    timed, noted = any(hit.video for hit in ranked), any(hit.notes for hit in ranked)
    ranks = {id(hit): rank for rank, hit in enumerate(ranked, 1)}
    rows = [
        [str(ranks[id(hit)]), f"{hit.confidence:.2f}", f"{hit.score:.2f}", box_text(hit.box), place_text(hit)]
        + [_notes(hit)] * noted
        for hit in shown
    ]
    header = ["#", "Confidence", "Score", "Box", "Where" if timed else "Picture"] + ["Notes"] * noted
    print_table(rows, header=header, numbers=3, style=style)
    # Not in the row, which ends with a path for scripts to cut out.
    for hit in (hit for hit in shown if hit.is_query):
        print_line(f"#{ranks[id(hit)]} is {OWN_PICTURE}, and is not counted.", style="dim")
    for hit in (hit for hit in shown if hit.changed):
        print_line(f"#{ranks[id(hit)]} is out of date: {CHANGED}, so index it again.", style="yellow")


def place_text(hit: Hit) -> str:
    """Times in columns of their own would leave a narrow terminal no room for names."""
    return ("" if hit.time is None else f"{when(hit)} (best {clock(hit.time)}) in ") + place_name(hit)


def _notes(hit: Hit) -> str:
    return ", ".join(
        f"{name}={round(value, 3) if isinstance(value, float) else value}" for name, value in hit.notes.items()
    )
