from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gridsearch_core import Box, InputError, ProgressCallback
from gridsearch_core.base.arguments import SHARD_TIMEOUT, TOP, ConfigSource, parse_box, parse_instances
from gridsearch_core.base.spelling import on_disk

from .indexes import IndexesOption, PartialOption, TimeoutOption, open_for_reading
from .options import (
    JsonOption,
    MirrorOption,
    PluginOption,
    SearchHalfOption,
    SetOption,
    WhereOption,
    path_argument,
    with_settings,
)
from .outputs import CocoOption, CropsOption, Outputs, RootOption, YoloOption
from .reports import ByOption, CsvOption, HtmlOption, MinConfidenceOption, Reporting, TotalsOption
from .since import added_since
from .tables import print_hits, print_skipped, print_totals
from .terminal import print_json, progress_bar, spinner
from .where import conditions

if TYPE_CHECKING:
    from gridsearch_core import BatchReport, Index, SearchResult, Shards
    from gridsearch_core.report.page import Examples

_FEWEST_GUESSES = 8


def search(
    pictures: Annotated[list[Path], path_argument("One or more pictures of the same object, or a folder of queries.")],
    indexes: IndexesOption,
    boxes: Annotated[
        list[str] | None,
        typer.Option("--box", metavar="X0,Y0,X1,Y1", help="The object's place, in pixels. Repeat for each picture."),
    ] = None,
    negatives: Annotated[
        list[Path] | None,
        typer.Option("--negative", metavar="PICTURE", readable=False, help="What not to find. May be repeated."),
    ] = None,
    negative_boxes: Annotated[
        list[str] | None,
        typer.Option("--negative-box", metavar="X0,Y0,X1,Y1", help="As --box, for each --negative in turn."),
    ] = None,
    where: WhereOption = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Search only what was added since then: 24h, 7d, yesterday or 2026-05-01."),
    ] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="ID", help="Give a verdict on this picture, and no others. May be repeated."),
    ] = None,
    id_files: Annotated[
        list[Path] | None,
        typer.Option("--ids", metavar="FILE", readable=False, help="As --id, for each line of this file."),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="The most hits to show.",
            show_default=f"{TOP}; with ids, all; for a folder, a file to write or totals, every match",
        ),
    ] = None,
    instances: Annotated[
        str | None,
        typer.Option(
            metavar="N|all",
            help="The most hits in one picture.",
            show_default="1; for a folder, an export or totals, all",
        ),
    ] = None,
    min_confidence: MinConfidenceOption = None,
    mirror: MirrorOption = False,
    config: SearchHalfOption = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
    by: ByOption = None,
    html: HtmlOption = None,
    csv: CsvOption = None,
    totals: TotalsOption = None,
    coco: CocoOption = None,
    yolo: YoloOption = None,
    crops: CropsOption = None,
    root: RootOption = None,
    partial: PartialOption = False,
    timeout: TimeoutOption = SHARD_TIMEOUT,
    plugins: PluginOption = None,
) -> None:
    """Find the indexed pictures and videos that contain an object, or each of a folder of objects."""
    from gridsearch_core import Finding, search_batch
    from gridsearch_core.api.batches import report_on
    from gridsearch_core.input.id_lists import read_ids

    negatives = list(map(on_disk, negatives or []))
    folder = _query_folder(pictures, {"--box": boxes, "--negative": negatives, "--negative-box": negative_boxes})
    examples = _with_boxes(pictures, boxes or [], "--box", "query pictures")
    unwanted = _with_boxes(negatives, negative_boxes or [], "--negative-box", "--negative pictures")
    pipeline = with_settings(config, settings)
    reporting = Reporting(Outputs(html, csv, coco, yolo, crops, root), totals, by, as_json)
    most = parse_instances(instances, default_all=any((folder, csv, coco, yolo, crops, totals, by)))
    if partial and (folder or reporting.needs_every_match):
        raise InputError("--partial goes with one query and no file to write, for a report could pass as complete.")

    with open_for_reading(indexes, plugins, partial, timeout) as index:
        if not len(index) and since is None:
            raise InputError(f"The index {', '.join(indexes)} holds no pictures.")
        keys = index.info().metadata_keys if by or where or since is not None else []
        reporting.check([*pictures, *negatives, *(id_files or [])], index.folders, keys)
        filters = [*(where or []), *([] if since is None else [added_since(since, keys)])]
        wanted = conditions(filters, keys, index) if filters else None
        options: dict[str, Any] = {"where": wanted, "instances": most, "mirror": mirror, "config": pipeline}
        options["min_confidence"] = min_confidence
        if ids or id_files:
            listed = (name for file in id_files or [] for name in read_ids(file, index.__contains__))
            options["ids"] = [*(ids or []), *listed]
        if folder:
            with progress_bar() as show:
                report = search_batch(index, folder, top=top, progress=show, **options)
            if not report.queries:
                print_skipped(report.skipped, stderr=True)
                raise InputError(f"Found no picture to search for in {folder}.")
            reporting.deliver(report, index, str(folder))
        else:
            with _waiting(index, pipeline) as tell:
                every = reporting.needs_every_match
                hits = _hits(index, examples, top, every, negatives=unwanted, progress=tell, **options)
            if reporting.needs_every_match:
                # The guesses stay among the hits, for the table of one search lists them.
                findings = {pictures[0].stem: Finding([*pictures], hits, hits.complete)}
                _deliver(reporting, index, hits, report_on(index, findings, [], options), examples, unwanted)
            elif as_json:
                print_json(hits.to_json())
            else:
                print_hits(hits)


@contextmanager
def _waiting(index: "Index | Shards", config: ConfigSource | None) -> Iterator[ProgressCallback | None]:
    """A bar if there will be progress to show, and otherwise a spinner."""
    from gridsearch_core.api.reader import is_slow

    if is_slow(index, config):
        with progress_bar("Searching") as show:
            yield show
    else:
        with spinner("Searching"):
            yield None


def _hits(
    index: "Index | Shards", examples: "Examples", top: int | None, every: bool, **options: Any
) -> "SearchResult":
    """The default `top` suits a terminal, but would falsify a report."""
    from gridsearch_core.api.batches import search_all

    if "ids" in options:
        return index.search(examples, top=top, **options)
    if top or not every:
        return index.search(examples, top=top or TOP, **options)
    hits = search_all(index, examples, **options)
    return hits[: max(TOP, sum(hit.match for hit in hits) + _FEWEST_GUESSES)]


def _deliver(
    reporting: Reporting,
    index: "Index | Shards",
    hits: "SearchResult",
    report: "BatchReport",
    examples: "Examples",
    negatives: "Examples",
) -> None:
    from gridsearch_core.report.batch_page import breakdown
    from gridsearch_core.report.page import render_page
    from gridsearch_core.report.wording import scope

    def page(progress: ProgressCallback) -> str:
        extra = {"summary": scope(report), "totals": breakdown(report, reporting.by)}
        return render_page(index, hits, examples, negatives, hits.complete, **extra, progress=progress)

    def as_text() -> None:
        print_hits(hits)
        if reporting.by:
            print_totals(report, reporting.by)

    by = {"by": report.totals(reporting.by)} if reporting.by else {}
    reporting.deliver(report, index, "", page=page, as_json=lambda: hits.to_json() | by, as_text=as_text)


def _query_folder(pictures: list[Path], single_options: dict[str, Any]) -> Path | None:
    folder = next(filter(Path.is_dir, pictures), None)
    if folder and len(pictures) > 1:
        raise InputError(f"{folder} is a folder of queries, so give it alone: put the other queries inside it.")
    if folder and (option := next(filter(single_options.get, single_options), None)):
        raise InputError(f"{option} belongs to one query, so it cannot go with the folder {folder}.")
    return folder


def _with_boxes(pictures: list[Path], boxes: list[str], option: str, role: str) -> list[tuple[Path, Box | None]]:
    if len(boxes) > len(pictures):
        raise InputError(f"There are more {option} options than {role}: give at most one for each.")
    return list(zip_longest(pictures, (parse_box(box, option) for box in boxes)))
