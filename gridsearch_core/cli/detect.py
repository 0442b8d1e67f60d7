from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gridsearch_core import InputError
from gridsearch_core.base.arguments import FRAME_EVERY, checked_confidence, checked_interval
from gridsearch_core.report.wording import batch_verdict, box_text, counted

from .detectors import OBJECTS, CacheOption, NoCacheOption, make_detector
from .index import FrameOption, MetadataOption, check_sources
from .options import JsonOption, MirrorOption, PipelineOption, PluginOption, SetOption, SourcesArgument, with_settings
from .outputs import CocoOption, CropsOption, Outputs, RootOption, YoloOption
from .reports import ByOption, CsvOption, HtmlOption, MinConfidenceOption, Reporting, TotalsOption
from .tables import place_text, print_skipped, print_totals
from .terminal import print_line, print_table, progress_bar

if TYPE_CHECKING:
    from gridsearch_core import BatchReport, Detections


def detect(
    pictures: SourcesArgument,
    objects: Annotated[str, typer.Option(metavar="FOLDER", help=OBJECTS)],
    min_confidence: MinConfidenceOption = None,
    mirror: MirrorOption = False,
    frame_every: FrameOption = FRAME_EVERY,
    metadata: MetadataOption = None,
    by: ByOption = None,
    as_json: JsonOption = False,
    html: HtmlOption = None,
    csv: CsvOption = None,
    totals: TotalsOption = None,
    coco: CocoOption = None,
    yolo: YoloOption = None,
    crops: CropsOption = None,
    root: RootOption = None,
    config: PipelineOption = None,
    settings: SetOption = None,
    cache: CacheOption = None,
    no_cache: NoCacheOption = False,
    plugins: PluginOption = None,
) -> None:
    """Name and box known objects in pictures and videos, with no index."""
    from gridsearch_core.input.locations import is_url
    from gridsearch_core.input.metadata import keys_in

    # All that can be checked comes before the work.
    checked_interval("--frame-every", frame_every)
    checked_confidence(min_confidence)
    check_sources([*pictures, objects, metadata])
    reporting = Reporting(Outputs(html, csv, coco, yolo, crops, root), totals, by, as_json)
    inputs = [Path(name) for name in (*pictures, objects, metadata) if name and not is_url(name)]
    reporting.check(inputs, metadata_keys=keys_in(metadata) if metadata else ())

    detector = make_detector(objects, with_settings(config, settings), mirror, cache, no_cache, plugins)
    with progress_bar() as show:
        found = detector.detect(
            pictures, min_confidence=min_confidence, metadata=metadata, frame_every=frame_every, progress=show
        )
    if not found.pictures:
        if len(found.skipped) == 1:
            raise InputError(f"Cannot read {found.skipped[0].path}: {found.skipped[0].reason}.")
        print_skipped(found.skipped, stderr=True)
        raise InputError(f"Found no picture to look at in {', '.join(pictures)}.")

    report = found.by_object(icons=bool(html))
    summary = {"skipped": list(map(asdict, report.skipped)), "totals": report.totals()}
    summary |= {"by": report.totals(by)} if by else {}
    reporting.deliver(
        report, found, objects, as_json=lambda: found.to_json() | summary, as_text=lambda: _print(found, report, by)
    )


def _print(found: "Detections", report: "BatchReport", by: Sequence[str] | None) -> None:
    """The totals come last, where a terminal leaves them in view."""
    timed = any(hit.video for hit in found)
    if rows := [[f"{hit.confidence:.2f}", hit.name, box_text(hit.box), place_text(hit)] for hit in found]:
        print_table(rows, header=["Confidence", "Object", "Box", "Where" if timed else "Picture"], numbers=1)
        print_line()
    looked = f"Looked at {counted(found.pictures, 'picture')}{' and frames' if timed and found.pictures > 1 else ''}."
    print_line(f"{looked} {batch_verdict(report.queries.values())}", style="bold green" if found else "bold yellow")
    # Of a thousand objects, most are in none of the pictures.
    seen = replace(report, queries={name: finding for name, finding in report.queries.items() if finding.hits})
    if found.pictures > 1:
        print_totals(seen)
    if by:
        print_totals(seen, by)
    print_skipped(report.skipped)
