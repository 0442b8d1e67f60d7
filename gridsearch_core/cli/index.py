from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from gridsearch_core import InputError
from gridsearch_core.base.arguments import FRAME_EVERY, checked_interval
from gridsearch_core.base.installation import needing_extra
from gridsearch_core.base.spelling import on_disk
from gridsearch_core.report.wording import contents, counted

from .options import IndexOption, PluginOption, SetOption, SourcesArgument, path_option, with_settings
from .tables import print_skipped
from .terminal import print_line, progress_bar

ClusterOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Extract on this Dask scheduler's workers, or on 'local' ones.")
]
FrameOption = Annotated[
    float, typer.Option(metavar="SECONDS", help="How often to sample a frame of a video that is read.")
]
MetadataOption = Annotated[Path | None, path_option("CSV", "A column 'image', and one for each key.")]
_OUTGROWN = "The collection has outgrown its vocabulary: 'gridsearch retrain' would make searches faster."


@contextmanager
def _connected(address: str | None, index_path: Path) -> Iterator[Any]:
    if address is None:
        yield None
        return
    with needing_extra("cluster", "--cluster"):
        from gridsearch_core.cluster import connect
        from gridsearch_core.cluster.first_run import leaving_no_empty_index
    with connect(address) as client, leaving_no_empty_index(index_path):
        yield client


def check_sources(sources: Iterable[str | Path | None]) -> None:
    from gridsearch_core.input.locations import is_url

    for source in filter(None, sources):
        if not (is_url(source) or on_disk(Path(source)).exists()):
            raise InputError(f"There is no file or folder {source}.")


def index(
    sources: SourcesArgument,
    index_path: IndexOption,
    config: Annotated[
        str | None, typer.Option(metavar="PRESET_OR_YAML", help="The pipeline of a new index.", show_default="default")
    ] = None,
    settings: SetOption = None,
    metadata: MetadataOption = None,
    prune: Annotated[bool, typer.Option("--prune", help="Drop files that have vanished from these folders.")] = False,
    frame_every: FrameOption = FRAME_EVERY,
    cluster: ClusterOption = None,
    plugins: PluginOption = None,
) -> None:
    """Bring an index up to date with the pictures in files and folders, creating it if need be."""
    from gridsearch_core import Index
    from gridsearch_core.api.pictures import check_metadata
    from gridsearch_core.input.locations import is_url, listing

    # Checked first, so that a typing mistake leaves no empty index behind.
    checked_interval("--frame-every", frame_every)
    check_sources([*sources, metadata])
    if not Index.exists(index_path):
        for url in filter(is_url, sources):
            listing(url)
        if metadata:
            check_metadata(metadata, sources, plugins or ())

    with (
        _connected(cluster, index_path) as client,
        Index.open_or_create(index_path, config=with_settings(config, settings), plugins=plugins or ()) as opened,
        progress_bar() as show,
    ):
        report = opened.add(
            sources, metadata=metadata, prune=prune, frame_every=frame_every, cluster=client, progress=show
        )
        facts = opened.info()

    print_skipped(report.skipped)
    if not (report.added or report.replaced or report.unchanged or report.moved or report.relabelled):
        others = f" or the {counted(len(sources) - 1, 'other source')}" if len(sources) > 1 else ""
        raise InputError(f"Found no readable picture or video in {sources[0]}{others}.")
    counts = {"added": report.added, "replaced": report.replaced, "unchanged": report.unchanged}
    rarer = {"relabelled": report.relabelled, "moved": list(report.moved), "pruned": report.pruned}
    parts = [f"{len(ids):,} {word}" for word, ids in (counts | rarer).items() if ids or word in counts]
    parts.append(f"{len(report.skipped):,} skipped")
    print_line(f"{', '.join(parts)}. {index_path} holds {contents(facts)}.")
    if facts.outgrown:
        print_line(_OUTGROWN)


def reindex(
    index_path: IndexOption,
    detail: Annotated[
        float | None, typer.Option(metavar="FACTOR", help="2 finds objects half as large, and 0.5 is faster.")
    ] = None,
    frame_every: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Sample the videos anew, in place of keeping their frames.")
    ] = None,
    cluster: ClusterOption = None,
    plugins: PluginOption = None,
) -> None:
    """Read an index's files again at today's resolution, and keep their metadata."""
    from gridsearch_core import Index

    with (
        _connected(cluster, index_path) as client,
        Index.open(index_path, plugins=plugins or ()) as opened,
        progress_bar() as show,
    ):
        report = opened.reindex(detail=detail, frame_every=frame_every, cluster=client, progress=show)
        facts = opened.info()
    print_skipped(report.skipped)
    print_line(f"Read {counted(len(report.replaced), 'file')} again. {index_path} holds {contents(facts)}.")
    if facts.outgrown:
        print_line(_OUTGROWN)
