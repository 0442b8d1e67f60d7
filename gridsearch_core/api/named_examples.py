"""The objects that a batch or a detector is given, each with its name and examples."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from ..base.arguments import PathSource, name_of
from ..base.errors import InputError, PictureError
from ..base.results import Skipped, Stored
from ..input.files import find_files, is_hidden
from ..input.pictures import read_picture
from ..input.working_pixels import Picture, object_box
from ..pipeline.sources import Sources
from ..search.queries import Examples, Given, listed_examples, split_examples

ICON_SIDE = 128

Label = Path | Stored | str
"""Stands for an example in a report, which keeps no picture that was given in memory."""


class Labelled(NamedTuple):
    label: Label
    given: Given


def named_examples(
    objects: Examples | Mapping[str, Examples], sources: Sources, joins: bool = False
) -> tuple[dict[str, list[Labelled]], list[Skipped]]:
    """With `joins`, entries of a folder that differ only in their suffix, as `fox.png` and `fox.svg` do, are one."""
    given: Mapping[str, Any]
    if isinstance(objects, str | os.PathLike):
        given, skipped = _read_folder(objects, sources.suffixes(of_queries=True), joins)
    else:
        given, skipped = objects if isinstance(objects, Mapping) else _by_name(objects), []
    return {name: _examples(name, examples) for name, examples in given.items()}, skipped


def _read_folder(
    folder: PathSource, others: frozenset[str], joins: bool
) -> tuple[dict[str, list[Path]], list[Skipped]]:
    found = find_files(folder, others=others)
    if not found.folders:
        raise InputError(f"{folder} is not a folder of queries.")
    pictures, skipped = set(found.files), list(found.skipped)
    examples: dict[Path, list[Path]] = {}
    # `found` has followed the links, but a query is named after its own entry in the folder.
    visible = (path for path in found.folders[0].glob("*") if not is_hidden(path.name))
    for entry in sorted(visible, key=lambda path: (path.name.casefold(), path.name)):
        if not entry.is_dir():
            examples[entry] = [entry] if Path(os.path.realpath(entry)) in pictures else []
        elif not found.folders[0].is_relative_to(entry.resolve()):
            inside = find_files(entry, others=others)
            examples[entry] = [Path(str(path)) for path in inside.files if path in pictures]
            if not inside.skipped and not any(entry.iterdir()):
                skipped.append(Skipped(str(entry), "the folder is empty"))
    stems = {entry: entry.name if entry.is_dir() else entry.stem for entry, files in examples.items() if files}
    if joins:
        joined: dict[str, list[Path]] = {}
        for entry, stem in stems.items():
            joined.setdefault(unicodedata.normalize("NFC", stem), []).extend(examples[entry])
        return joined, skipped
    uses = Counter(name for entry, stem in stems.items() for name in {stem, entry.name})
    return {stem if uses[stem] == 1 else entry.name: examples[entry] for entry, stem in stems.items()}, skipped


def _by_name(queries: object) -> dict[str, Any]:
    """Each example is a query, named after its file or id, or else its number."""
    examples = listed_examples(queries)
    names = []
    for number, example in enumerate(examples, 1):
        source = next(iter(split_examples(example)), (None,))[0]
        names.append(source.id if isinstance(source, Stored) else Path(name_of(source, f"query {number}")).stem)
    uses = Counter(names)
    names = [name if uses[name] == 1 else f"{name} #{number}" for number, name in enumerate(names, 1)]
    return dict(zip(names, examples, strict=True))


def _examples(name: str, given: Examples) -> list[Labelled]:
    examples = []
    for number, (source, box) in enumerate((pair for one in listed_examples(given) for pair in loaded(one)), 1):
        label = Path(source) if isinstance(source, str | os.PathLike) else f"{name}, example {number}"
        examples.append(Labelled(source if isinstance(source, Stored) else label, (source, box)))
    return examples


def loaded(given: Examples) -> list[Given]:
    """Pillow reads an image and its tags on first use, which two threads must not do at once."""
    examples = split_examples(given)
    for source, _ in examples:
        if isinstance(source, Image.Image):
            with suppress(PictureError):  # the search reports it
                read_picture(source, longest=(1, ICON_SIDE))
    return examples


def icon_of(example: Labelled, read: Callable[..., Picture]) -> Picture | None:
    """Read now, since a file or an array may change before the report is drawn. None for a packet."""
    source, box = example.given
    with suppress(PictureError):
        return read(source, longest=(1, ICON_SIDE), box=object_box(source, box))
    return None


def label_text(label: Label) -> str:
    return label.id if isinstance(label, Stored) else str(label)


def reason_of(error: InputError) -> str:
    """The cause, without the file's name before it."""
    return error.reason if isinstance(error, PictureError) else str(error).rpartition(": ")[2].removesuffix(".")
