import os
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from gridsearch_core import InputError
from gridsearch_core.base.arguments import SHARD_TIMEOUT
from gridsearch_core.base.installation import needing_extra
from gridsearch_core.report.wording import counted

from .detectors import OBJECTS, CacheOption, NoCacheOption, make_detector
from .indexes import INDEXES, TOKEN_VARIABLE, PartialOption, TimeoutOption, open_for_reading
from .options import PluginOption, SetOption, path_option, with_settings
from .tables import print_skipped
from .terminal import print_line, spinner

_MOST_TOKEN_BYTES = 4096


def serve(
    indexes: Annotated[list[str] | None, INDEXES] = None,
    objects: Annotated[str | None, typer.Option(metavar="FOLDER", help=OBJECTS)] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Any but loopback needs a token.")
    ] = "127.0.0.1",
    writable: Annotated[bool, typer.Option("--writable", help="Let clients add and remove. Needs a token.")] = False,
    token_file: Annotated[Path | None, path_option("FILE", "Holds the token, in place of GRIDSEARCH_TOKEN.")] = None,
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option("--allow-host", metavar="NAME", help="A name that clients use for this server. May be repeated."),
    ] = None,
    partial: PartialOption = False,
    timeout: TimeoutOption = SHARD_TIMEOUT,
    config: Annotated[
        str | None, typer.Option(metavar="PRESET_OR_YAML", help="The pipeline for --objects.", show_default="default")
    ] = None,
    settings: SetOption = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Also find the mirror images of --objects.")] = False,
    cache: CacheOption = None,
    no_cache: NoCacheOption = False,
    plugins: PluginOption = None,
) -> None:
    """Search an index, or name known objects, from a browser or over HTTP."""
    if not indexes and (writable or objects is None):
        raise typer.BadParameter("--writable needs it." if writable else "give it, or --objects.", param_hint="--index")
    if objects is None and (config or settings or mirror or cache or no_cache):
        raise InputError("--config, --set, --mirror, --cache and --no-cache go with --objects.")

    with needing_extra("server", "The server"):
        import python_multipart  # noqa: F401 (FastAPI would miss it later, and less clearly)

        from gridsearch_core.server import create_app
        from gridsearch_core.server.serve import listen, run, url_of, warm_up

    token = _token_in(token_file) if token_file else os.environ.get(TOKEN_VARIABLE)
    if writable and token is None:
        raise InputError("--writable needs a token: set GRIDSEARCH_TOKEN or --token-file.")
    with (
        open_for_reading(indexes, plugins, partial, timeout, token) if indexes else nullcontext() as index,
        listen(host, port, has_token=token is not None) as listener,
    ):
        # An address is known from the connection, and a name is not.
        own_name = [] if ":" in host or host == listener.getsockname()[0] else [host]
        served, detector = [] if index is None else [counted(len(index), "picture")], None
        if objects is not None:
            detector = make_detector(objects, with_settings(config, settings), mirror, cache, no_cache, plugins)
            print_skipped(detector.skipped, stderr=True)
            served.append(counted(len(detector.names), "known object"))
        hosts = [*own_name, *(allowed_hosts or ())]
        app = create_app(index, detector=detector, token=token, writable=writable, hosts=hosts)
        with spinner("Warming up"):
            warm_up(index, detector)
        terms = ("writable" if writable else "read-only") + (", with a token" if token else "")
        print_line(f"Serving {' and '.join(served)} at {url_of(listener)} ({terms}). Ctrl+C stops it.")
        run(app, listener)


def _token_in(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_MOST_TOKEN_BYTES).strip()
