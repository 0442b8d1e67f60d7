"""The contract test of a source."""

from collections.abc import Iterable, Set
from pathlib import Path

import numpy as np
from PIL import Image

from ..base.arguments import PathSource, listed
from ..base.errors import PictureError, PluginError
from ..pipeline.registry import fault_of
from ..pipeline.sources import HEAD_BYTES
from ..plugin import Part, Reading, Source
from ..plugin.sources import Allowance
from .trial import fingerprint


def check_source(component: type[Source], files: PathSource | Iterable[PathSource]) -> None:
    """It accepts each of these sound `files`, and gives the same parts each time, also when asked for only one."""
    name = getattr(component, "__name__", type(component).__name__)
    if fault := fault_of(name, component, Source):
        raise PluginError(f"The test takes the class of a component, and the source '{name}' {fault}.")
    source = component()
    if not all(suffix.startswith(".") and suffix == suffix.lower() for suffix in source.suffixes):
        raise PluginError(f"The source '{name}' must have suffixes in lower case, with the dot.")
    for file in map(Path, listed(files)):
        if broken := _broken_rule(source, file):
            raise PluginError(f"The source '{name}' must {broken}, but does not for {file}.")


def _broken_rule(source: Source, file: Path) -> str | None:
    def read(places: Set[str] | None = None, is_query: bool = False) -> list[tuple[str, object, object]]:
        parts = source.parts(file, Reading(Allowance(file.stat().st_size), places=places, is_query=is_query))
        return [
            (part.place, _content(part), part.span) if isinstance(part, Part) else ("", None, None) for part in parts
        ]

    with file.open("rb") as opened:
        if not source.accepts(file, opened.read(HEAD_BYTES)):
            return "accept the file"
    if not (parts := read()) or any(content is None for _, content, _ in parts):
        return "yield at least one Part, each with pixels or an open file"
    places = [place for place, _, _ in parts]
    if len(set(places)) < len(places) or not (places == [""] or all("=" in place for place in places)):
        return "give each part a place of its own, as 'kind=name'"
    if read() != parts:
        return "give the same parts each time"
    # Previews and retraining ask for single parts, and have the spans already.
    if parts[-1][:2] not in [part[:2] for part in read({places[-1]})]:
        return "give the same part when only that is wanted"
    if source.gives_queries and all(content is None for _, content, _ in read(is_query=True)[:1]):
        return "give a first part for a query, since it sets 'gives_queries'"
    return None


def _content(part: Part) -> object:
    if isinstance(part.content, np.ndarray | Image.Image):
        return fingerprint(np.asarray(part.content))
    if isinstance(part.content, PictureError) or not hasattr(part.content, "read"):
        return None
    return part.content.read()
