"""The commands that move the encoding of a query to a client."""

from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from gridsearch_core.base.arguments import parse_box
from gridsearch_core.base.whole_files import write_whole

from .options import IndexOption, PluginOption, path_argument, path_option
from .terminal import print_line, spinner


def export_encoder(
    target: Annotated[Path, path_argument("The file to write.")],
    index_path: IndexOption,
    plugins: PluginOption = None,
) -> None:
    """Write the small file with which a client encodes queries for an index."""
    from gridsearch_core import Index
    from gridsearch_core.report.destination import check_output_path

    with Index.open(index_path, plugins=plugins or ()) as index:
        check_output_path(target, "encoder", '{"gridsearch_encoder"', index.path)
        encoder = index.query_encoder().to_bytes()
    write_whole({target: encoder})
    print_line(f"Wrote {target} ({decimal(len(encoder))}).")


def encode(
    picture: Annotated[Path, path_argument("A picture of the object.")],
    encoder: Annotated[Path, path_option("FILE", "From export-encoder.")],
    out: Annotated[Path, path_option("FILE", "The packet to write.")],
    box: Annotated[str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="The object's place, in pixels.")] = None,
    max_bytes: Annotated[int, typer.Option(min=1, metavar="N", help="The largest size of the packet.")] = 1024,
    plugins: PluginOption = None,
) -> None:
    """Encode a picture as a packet, which search takes in its place. Needs no index."""
    from gridsearch_core import QueryEncoder
    from gridsearch_core.report.destination import check_output_path

    check_output_path(out, "packet", "GSQP")
    with spinner("Encoding"):
        place = None if box is None else parse_box(box, "--box")
        packet = QueryEncoder.load(encoder, plugins=plugins or ()).encode(picture, place, max_bytes=max_bytes)
    write_whole({out: packet})
    print_line(f"Wrote {out} ({len(packet)} bytes).")
