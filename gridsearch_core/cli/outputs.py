"""The files that `search` writes."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from gridsearch_core import InputError
from gridsearch_core.base.whole_files import write_whole
from gridsearch_core.report.export import COCO_SIGNATURE, CSV_SIGNATURE, Results, to_coco, to_csv


@dataclass(frozen=True)
class Outputs:
    html: Path | None
    csv: Path | None
    coco: Path | None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.html, self.csv, self.coco) if path]

    def check(self, index_path: Path | None, inputs: Iterable[Path]) -> None:
        from gridsearch_core.report.destination import check_output_path, check_page_path

        if len(set(map(os.path.realpath, self.paths))) < len(self.paths):
            raise InputError("--html, --csv and --coco each need a file of their own.")
        if self.html:
            check_page_path(self.html, index_path, inputs)
        if self.csv:
            check_output_path(self.csv, "table", CSV_SIGNATURE, index_path, inputs)
        if self.coco:
            check_output_path(self.coco, "COCO file", COCO_SIGNATURE, index_path, inputs)

    def write(self, results: Results, page: Callable[[], str]) -> None:
        texts = {}
        if self.csv:
            texts[self.csv] = to_csv(results)
        if self.coco:
            texts[self.coco] = json.dumps(to_coco(results))
        if self.html:
            texts[self.html] = page()
        write_whole(texts)
