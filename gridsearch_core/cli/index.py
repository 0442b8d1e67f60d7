from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from gridsearch_core import InputError
from gridsearch_core.base.arguments import FRAME_EVERY, checked_interval
from gridsearch_core.base.installation import needing_extra
from gridsearch_core.report.wording import contents, counted

from .options import IndexOption, PluginOption, path_argument, path_option
from .tables import print_skipped
from .terminal import print_line, progress_bar


def _connected(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    with needing_extra("cluster", "--cluster"):
        from gridsearch_core.cluster import connect
    return connect(address)


def index(
    sources: Annotated[list[Path], path_argument("Pictures, videos, or folders of them.")],
    index_path: IndexOption,
    config: Annotated[
        str | None, typer.Option(metavar="PRESET_OR_YAML", help="The pipeline of a new index.", show_default="default")
    ] = None,
    metadata: Annotated[Path | None, path_option("CSV", "A column 'image', and one for each key.")] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Drop files that have vanished from these folders.")] = False,
    frame_every: Annotated[
        float, typer.Option(metavar="SECONDS", help="How often to sample a frame of a new or changed video.")
    ] = FRAME_EVERY,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Extract on this Dask scheduler's workers, or on 'local' ones."),
    ] = None,
    plugins: PluginOption = None,
) -> None:
    """Bring an index up to date with pictures and videos, creating it if need be."""
    from gridsearch_core import Index
    from gridsearch_core.input.files import find_files
    from gridsearch_core.input.metadata import MetadataSource, metadata_by_id

    # Checked first, so that a typing mistake leaves no empty index behind.
    checked_interval("--frame-every", frame_every)
    for source in filter(None, [*sources, metadata]):
        if not source.exists():
            raise InputError(f"There is no file or folder {source}.")
    labels: MetadataSource | None = metadata
    if metadata and not Index.exists(index_path):
        found = find_files(sources, exclude=index_path, videos=True)
        labels = metadata_by_id(metadata, found.names, found.folders)

    with (
        _connected(cluster) as client,
        Index.open_or_create(index_path, config=config, plugins=plugins or ()) as opened,
        progress_bar() as show,
    ):
        report = opened.add(
            sources, metadata=labels, prune=prune, frame_every=frame_every, cluster=client, progress=show
        )
        facts = opened.info()

    print_skipped(report.skipped)
    if not (report.added or report.replaced or report.unchanged or report.moved):
        others = f" or the {counted(len(sources) - 1, 'other source')}" if len(sources) > 1 else ""
        raise InputError(f"Found no readable picture or video in {sources[0]}{others}.")
    counts = {"added": report.added, "replaced": report.replaced, "unchanged": report.unchanged}
    rarer = {"moved": list(report.moved), "pruned": report.pruned}
    parts = [f"{len(ids):,} {word}" for word, ids in (counts | rarer).items() if ids or word in counts]
    parts.append(f"{len(report.skipped):,} skipped")
    print_line(f"{', '.join(parts)}. {index_path} holds {contents(facts)}.")
    if facts.outgrown:
        print_line("The collection has outgrown its vocabulary: 'gridsearch retrain' would make searches faster.")
