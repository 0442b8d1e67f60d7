"""An object's totals for each value of some keys: those of the metadata, or the built-in ones."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import product

from ..base.errors import InputError, some_of
from ..base.results import Hit
from ..base.screen_time import finds
from ..base.totals import Totals, totals_of
from ..input.conditions import ADDED, BUILT_IN_KEYS, FOLDER, TAKEN
from ..input.metadata import key_text, value_text
from ..input.quantities import alphabetic, number_in

Keys = str | Iterable[str] | None
Values = tuple[str | None, ...]
"""One for each key. None where a picture has none."""

METADATA = "metadata."
_BUILT_IN = (*BUILT_IN_KEYS, "file")
_KEYS_SHOWN = 30


def columns_for(by: Keys, metadata_keys: Collection[str]) -> list[str]:
    """The name of each key's column. As in a filter, a metadata key goes before a built-in one of the same name."""
    columns = []
    for key in [] if by is None else by if isinstance(by, Iterable) and not isinstance(by, str) else [by]:
        if not isinstance(key, str):
            raise InputError(f"'by' takes a key or a list of keys, not {key!r:.80}.")
        if (spelt := key_text(key)) not in metadata_keys and spelt not in _BUILT_IN:
            known = f"{some_of(sorted(metadata_keys), _KEYS_SHOWN)}, and " if metadata_keys else ""
            raise InputError(f"Cannot total by '{key}': the keys are {known}the built-in {', '.join(_BUILT_IN)}.")
        columns.append(METADATA * (spelt in metadata_keys) + spelt)
    return list(dict.fromkeys(columns))


def broken_down(hits: Iterable[Hit], columns: Sequence[str]) -> dict[Values, Totals]:
    """In order of the values. A picture with several tags counts under each."""
    groups = defaultdict(list)
    for hit in finds(hits):
        for values in product(*(_values(hit, column) or [None] for column in columns)):
            groups[values].append(hit)
    return {values: totals_of(groups[values]) for values in sorted(groups, key=lambda own: list(map(_order, own)))}


def _values(hit: Hit, column: str) -> Collection[str | None]:
    if column.startswith(METADATA):
        own = [value for key, value in hit.metadata.items() if METADATA + key_text(key) == column]
        tags = (tag for value in own for tag in (value if isinstance(value, list) else [value]))
        return set(map(value_text, tags)) - {""}
    if column in (TAKEN, ADDED):
        # Each by the clock that a filter's dates go by: the camera's, and this machine's.
        time = hit.taken if column == TAKEN else hit.added and hit.added.astimezone()
        return [time.date().isoformat() if time else None]
    if column == FOLDER and hit.file:
        return [hit.file[: max(1, *map(hit.file.rfind, "/\\"))]]
    return [hit.file]


def _order(value: str | None) -> tuple[object, ...]:
    if value is None:
        return (2,)
    return (1, alphabetic(value), value) if (number := number_in(value)) is None else (0, number, value)
