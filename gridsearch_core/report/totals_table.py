"""The totals of a batch as a table: in words for the terminal and the page, and as CSV for a spreadsheet."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gridsearch_core import BatchReport
from gridsearch_core.api.breakdown import METADATA, Keys

from .export import csv_table
from .wording import clock, short_name

TOTALS_SIGNATURE = "\ufeffquery,pictures,instances,appearances,seconds,area,centrality"
MEANINGS = (
    "Area is the mean share of a picture that the object covers where it is found. "
    "Centrality runs from 0 in a corner to 1 in the middle."
)
_HEADINGS = {
    "pictures": "Pictures",
    "instances": "Instances",
    "appearances": "Appearances",
    "seconds": "On screen",
    "area": "Area",
    "centrality": "Centrality",
}
_OF_VIDEOS = ("appearances", "seconds")


class Row(NamedTuple):
    name: str
    values: list[str]
    figures: list[str]


class TotalsTable:
    """The columns for videos are left out if nothing was found in one."""

    def __init__(self, report: BatchReport, by: Keys = None) -> None:
        columns, records = report._columns(by), report.totals(by)
        has_videos = any(record["appearances"] for record in records)
        shown = [name for name in _HEADINGS if has_videos or name not in _OF_VIDEOS]
        self.keys = [column.removeprefix(METADATA) for column in columns]
        self.headings = [_HEADINGS[name] for name in shown]
        self.rows = [
            Row(
                record["query"],
                [_value(column, record[column]) for column in columns],
                [_figure(name, record) for name in shown],
            )
            for record in records
        ]


def totals_to_csv(report: BatchReport, by: Keys = None) -> str:
    """The records of `report.totals(by)`. Write it as UTF-8, and leave its line ends alone."""
    columns = ["query", *_HEADINGS, "complete", *report._columns(by)]
    return csv_table(columns, (record.values() for record in report.totals(by)))


def _value(column: str, value: str | None) -> str:
    return "(none)" if value is None else value if column.startswith(METADATA) else short_name(value)


def _figure(name: str, record: Mapping[str, Any]) -> str:
    """A plus marks a count that may be too low."""
    if (value := record[name]) is None:
        return "-"
    if name == "area":
        return f"{value:.1%}" if value >= 0.01 else f"{value:.2%}"
    if name == "centrality":
        return f"{value:.2f}"
    return (clock(value) if name == "seconds" else f"{value:,}") + "+" * (not record["complete"])
