"""The files and folders that `search` and `detect` write."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from gridsearch_core import InputError, Skipped
from gridsearch_core.base.whole_files import write_whole
from gridsearch_core.report.export import COCO_SIGNATURE, CSV_SIGNATURE, Results, to_coco, to_csv
from gridsearch_core.report.wording import short_name

from .options import path_option
from .terminal import print_line

if TYPE_CHECKING:
    from gridsearch_core.report.tiles import Previews

CocoOption = Annotated[Path | None, path_option("FILE", "Also write the matches as COCO annotations.")]
YoloOption = Annotated[Path | None, path_option("FOLDER", "Also write a YOLO data set, with its pictures.")]
CropsOption = Annotated[Path | None, path_option("FOLDER", "Also write each match's box as a picture.")]
RootOption = Annotated[Path | None, path_option("FOLDER", "Exports name pictures by their paths from here.")]


@dataclass(frozen=True)
class Outputs:
    html: Path | None
    csv: Path | None
    coco: Path | None
    yolo: Path | None
    crops: Path | None
    root: Path | None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.html, self.csv, self.coco, self.yolo, self.crops) if path]

    def check(self, index_path: Path | None, inputs: Iterable[Path]) -> None:
        from gridsearch_core.report import datasets
        from gridsearch_core.report.dataset_pictures import checked_root
        from gridsearch_core.report.destination import check_output_path, check_page_path
        from gridsearch_core.report.export_folder import check_export_folder

        inputs = list(inputs)
        if self.root:
            if not (self.coco or self.yolo or self.crops):
                raise InputError("--root goes with --coco, --yolo or --crops.")
            checked_root(self.root)
        if self.html:
            check_page_path(self.html, index_path, inputs)
        if self.csv:
            check_output_path(self.csv, "table", CSV_SIGNATURE, index_path, inputs)
        if self.coco:
            check_output_path(self.coco, "COCO file", COCO_SIGNATURE, index_path, inputs)
        beside = [datasets.coco_pictures_folder(self.coco.resolve())] if self.coco and self.root else []
        places = [Path(os.path.realpath(path)) for path in (*self.paths, *beside)]
        if any(one.is_relative_to(other) for one, other in permutations(places, 2)):
            raise InputError("--html, --csv, --coco, --yolo and --crops each need a place of their own.")
        folders = {
            datasets.YOLO: self.yolo,
            datasets.CROPS: self.crops,
            datasets.COCO_PICTURES: next(iter(beside), None),
        }
        for kind, folder in folders.items():
            if folder:
                check_export_folder(folder, kind, [*inputs, index_path] if index_path else inputs)

    def write(self, results: Results, page: Callable[[], str], pictures: "Previews") -> list[Skipped]:
        """Returns the pictures that the data sets leave out."""
        from gridsearch_core.report.datasets import write_coco, write_crops, write_yolo

        texts, left_out = {}, []
        if self.csv:
            texts[self.csv] = to_csv(results)
        if self.html:
            texts[self.html] = page()
        if self.coco and not self.root:
            texts[self.coco] = json.dumps(coco := to_coco(results))
            left_out += [Skipped(name, "its file has changed") for name in coco.get("changed", ())]
        if self.coco and self.root:
            left_out += write_coco(results, self.coco, pictures, root=self.root)
        for folder, write in ((self.yolo, write_yolo), (self.crops, write_crops)):
            if folder:
                left_out += write(results, folder, pictures, root=self.root)
        write_whole(texts)
        return list(dict.fromkeys(left_out))

    def tell(self, left_out: Sequence[Skipped], *, quiet: bool = False) -> None:
        """`quiet` keeps the standard output free for JSON."""
        if self.paths and not quiet:
            print_line()
        sets = [str(path) for path in (self.coco, self.yolo, self.crops) if path]
        subject = f"{', '.join(sets)} {'leave' if len(sets) > 1 else 'leaves'}"
        for each in left_out:
            sentence = f"{subject} out {short_name(each.path)}: {each.reason.removesuffix('.')}."
            print_line(sentence, style="yellow", stderr=quiet)
        if self.paths and not quiet:
            print_line(f"Wrote {', '.join(map(str, self.paths))}")
