from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gridsearch_core import Box, InputError
from gridsearch_core.base.arguments import SHARD_TIMEOUT, parse_box
from gridsearch_core.base.errors import some_of
from gridsearch_core.base.spelling import on_disk

from .indexes import IndexesOption, PartialOption, TimeoutOption, open_for_reading
from .options import JsonOption, MirrorOption, PluginOption, SetOption, path_argument, path_option, with_settings
from .outputs import Outputs
from .tables import print_batch, print_hits, print_skipped
from .terminal import print_json, print_line, progress_bar, spinner

if TYPE_CHECKING:
    from gridsearch_core import Index, Shards

_TOP = 20
_VALUES_SHOWN = 20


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
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A filter, also with != < <= > >= or ^= for =. May be repeated."),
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
            show_default=f"{_TOP}; with ids, all; for a folder, every match",
        ),
    ] = None,
    instances: Annotated[int, typer.Option(min=1, metavar="N", help="The most hits in one picture.")] = 1,
    mirror: MirrorOption = False,
    config: Annotated[
        str | None, typer.Option(metavar="PRESET_OR_YAML", help="Use this pipeline's search half.")
    ] = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
    html: Annotated[Path | None, path_option("FILE", "Also write a page with the boxed hits.")] = None,
    csv: Annotated[Path | None, path_option("FILE", "Also write the hits as a spreadsheet's table.")] = None,
    coco: Annotated[Path | None, path_option("FILE", "Also write the matches as COCO annotations.")] = None,
    partial: PartialOption = False,
    timeout: TimeoutOption = SHARD_TIMEOUT,
    plugins: PluginOption = None,
) -> None:
    """Find the indexed pictures and videos that contain an object, or each of a folder of objects."""
    from gridsearch_core import search_batch
    from gridsearch_core.input.id_lists import read_ids
    from gridsearch_core.report.batch_page import render_batch
    from gridsearch_core.report.page import render_page

    negatives = list(map(on_disk, negatives or []))
    folder = _query_folder(pictures, {"--box": boxes, "--negative": negatives, "--negative-box": negative_boxes})
    examples = _with_boxes(pictures, boxes or [], "--box", "query pictures")
    unwanted = _with_boxes(negatives, negative_boxes or [], "--negative-box", "--negative pictures")
    pipeline = with_settings(config, settings)
    outputs = Outputs(html, csv, coco)
    if partial and (folder or outputs.paths):
        raise InputError("--partial goes with one query and no file to write, for a report could pass as complete.")

    with open_for_reading(indexes, plugins, partial, timeout) as index:
        if not len(index):
            raise InputError(f"The index {', '.join(indexes)} holds no pictures.")
        for own in (None, *index.folders):
            outputs.check(own, [*pictures, *negatives, *(id_files or [])])
        wanted = _conditions(where, index) if where else None
        options: dict[str, Any] = {"where": wanted, "instances": instances, "mirror": mirror, "config": pipeline}
        if ids or id_files:
            listed = (name for file in id_files or [] for name in read_ids(file, index.__contains__))
            options["ids"] = [*(ids or []), *listed]
        elif not folder:
            top = top or _TOP
        if folder:
            with progress_bar() as show:
                report = search_batch(index, folder, top=top, progress=show, **options)
            if not report.queries:
                print_skipped(report.skipped, stderr=True)
                raise InputError(f"Found no picture to search for in {folder}.")
            with spinner("Writing"):
                outputs.write(results := report.hits, lambda: render_batch(index, report, str(folder)))
        else:
            with spinner("Searching"):
                hits = index.search(examples, negatives=unwanted, top=top, **options)
                results = {pictures[0].stem: hits}
                outputs.write(results, lambda: render_page(index, hits, examples, unwanted, hits.complete))

    if as_json:
        print_json((report if folder else hits).to_json())
        return
    if folder:
        print_batch(report)
    else:
        print_hits(hits)
        if hits.missing:
            print_line(f"These results are partial: {', '.join(hits.missing)} did not answer.", style="bold yellow")
    if outputs.paths:
        print_line()
        if coco and any(hit.changed and hit.match for own in results.values() for hit in own):
            print_line(f"{coco} leaves out the matches whose files have changed.", style="yellow")
        print_line(f"Wrote {', '.join(map(str, outputs.paths))}")


def _query_folder(pictures: list[Path], single_options: dict[str, Any]) -> Path | None:
    folder = next(filter(Path.is_dir, pictures), None)
    if folder and len(pictures) > 1:
        raise InputError(f"{folder} is a folder of queries, so give it alone: put the other queries inside it.")
    if folder and (option := next(filter(single_options.get, single_options), None)):
        raise InputError(f"{option} belongs to one query, so it cannot go with the folder {folder}.")
    return folder


def _conditions(texts: list[str], index: "Index | Shards") -> dict[str, Any]:
    """Whoever types a value that no picture has is shown those that there are."""
    from gridsearch_core.input.conditions import refuse_operators_in, typed_where
    from gridsearch_core.input.metadata import meant_by, value_text

    known = index.info().metadata_keys
    wanted = typed_where(texts, known)
    for key, values in wanted.items():
        if key not in known or not isinstance(values, list):
            continue
        if not meant_by(set(map(value_text, values)), present := index.metadata_values(key)):
            refuse_operators_in(key, values)
            asked, listed = " or ".join(map(repr, values)), some_of(list(map(repr, present)), _VALUES_SHOWN)
            raise InputError(f"No picture has the value {asked} for '{key}'; the values are {listed}.")
    return wanted


def _with_boxes(pictures: list[Path], boxes: list[str], option: str, role: str) -> list[tuple[Path, Box | None]]:
    if len(boxes) > len(pictures):
        raise InputError(f"There are more {option} options than {role}: give at most one for each.")
    return list(zip_longest(pictures, (parse_box(box, option) for box in boxes)))
