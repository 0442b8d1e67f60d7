"""What the commands that report on objects share: the options, the files and the printing."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gridsearch_core import InputError
from gridsearch_core.base.whole_files import write_whole

from .options import path_option
from .outputs import Outputs
from .tables import print_batch
from .terminal import print_json, print_line, progress_bar

if TYPE_CHECKING:
    from gridsearch_core import BatchReport, ProgressCallback
    from gridsearch_core.report.tiles import Previews

HtmlOption = Annotated[Path | None, path_option("FILE", "Also write a page with the boxed hits.")]
CsvOption = Annotated[Path | None, path_option("FILE", "Also write the hits as a spreadsheet's table.")]
TotalsOption = Annotated[Path | None, path_option("FILE", "Also write each object's totals as a spreadsheet's table.")]
ByOption = Annotated[
    list[str] | None,
    typer.Option(
        "--by", metavar="KEY", help="Also total by a metadata key, or by folder, file, taken or added. May be repeated."
    ),
]
MinConfidenceOption = Annotated[
    float | None,
    typer.Option(min=0, max=1, metavar="0..1", help="Count a hit as a match if it is this sure.", show_default="0.5"),
]


@dataclass(frozen=True)
class Reporting:
    outputs: Outputs
    totals: Path | None
    by: Sequence[str] | None
    as_json: bool

    @property
    def needs_every_match(self) -> bool:
        return bool(self.outputs.paths or self.totals or self.by)

    def check(self, inputs: Iterable[Path], folders: Iterable[Path] = (), metadata_keys: Collection[str] = ()) -> None:
        """Before the work. `folders` and `metadata_keys` are the index's, if there is one."""
        from gridsearch_core.api.breakdown import columns_for
        from gridsearch_core.report.destination import check_output_path
        from gridsearch_core.report.totals_table import TOTALS_SIGNATURE

        columns_for(self.by, metadata_keys)
        if self.totals and os.path.realpath(self.totals) in map(os.path.realpath, self.outputs.paths):
            raise InputError("--totals needs a file of its own.")
        inputs = list(inputs)
        for folder in (None, *folders):
            self.outputs.check(folder, inputs)
            if self.totals:
                check_output_path(self.totals, "table of totals", TOTALS_SIGNATURE, folder, inputs)

    def deliver(
        self,
        report: "BatchReport",
        previews: "Previews",
        title: str,
        *,
        page: Callable[["ProgressCallback"], str] | None = None,
        as_json: Callable[[], object] | None = None,
        as_text: Callable[[], None] | None = None,
    ) -> None:
        """Writes the files, and then prints. The functions stand in for the batch's own page, JSON and text."""
        from gridsearch_core.report.batch_page import render_batch
        from gridsearch_core.report.totals_table import totals_to_csv

        with progress_bar() as show:
            left_out = self.outputs.write(
                report.hits,
                lambda: page(show) if page else render_batch(previews, report, title, self.by, show),
                previews,
            )
        if self.totals:
            write_whole({self.totals: totals_to_csv(report, self.by)})
        if self.as_json:
            print_json(as_json() if as_json else report.to_json(self.by))
        elif as_text:
            as_text()
        else:
            print_batch(report, self.by)
        self.outputs.tell(left_out, quiet=self.as_json)
        if self.totals and not self.as_json:
            print_line(f"Wrote {self.totals}")
