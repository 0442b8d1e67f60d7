"""Reading pictures and finding files with no index at hand."""

from collections.abc import Iterable
from typing import Any

from ..base.arguments import PathSource
from ..base.errors import UnknownFormatError
from ..base.results import Box
from ..indexing.file_changes import Names
from ..input import pictures
from ..input.decoder import PictureSource
from ..input.files import find_files
from ..input.metadata import MetadataSource, metadata_by_id
from ..input.pictures import Longest, Picture
from ..pipeline.registry import Registry
from ..pipeline.sources import Sources
from ..store.manifest import Manifest
from ..store.view import View


def read_picture(
    source: PictureSource,
    *,
    longest: Longest = None,
    box: Box | None = None,
    margin: float = 0.0,
    name: str | None = None,
    plugins: Iterable[object] = (),
) -> Picture:
    """Read a picture, a drawing or a document's first page, or the `box` in it, as a search does.

    The longest side of the box is resized to `longest`, or clamped into it if that is a range. `margin` adds that
    share of the longest side all round, as far as the picture goes. `name` is what messages call the source.
    """
    options: dict[str, Any] = {"longest": longest, "box": box, "margin": margin, "name": name}
    try:
        return pictures.read_picture(source, **options)
    except UnknownFormatError:  # only now are the plugins loaded
        return Sources(Registry(plugins)).read(source, **options)


def check_metadata(metadata: MetadataSource, sources: Iterable[PathSource], plugins: Iterable[object]) -> None:
    """Raise what `Index.add` would raise for a new index."""
    found = find_files(sources, others=Sources(Registry(plugins)).suffixes())
    metadata_by_id(metadata, Names(View("", Manifest(config={}, versions={}), []), found.names), found.folders)
