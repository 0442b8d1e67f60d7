"""The filter that `--where` gives."""

from typing import TYPE_CHECKING, Any

from gridsearch_core import InputError
from gridsearch_core.base.errors import some_of

if TYPE_CHECKING:
    from gridsearch_core import Index, Shards

_VALUES_SHOWN = 20


def conditions(texts: list[str], known: list[str], index: "Index | Shards") -> dict[str, Any]:
    """Whoever types a value that no picture has is shown those that there are, unless a missing shard may have it."""
    from gridsearch_core.api.reader import values_of
    from gridsearch_core.input.conditions import refuse_operators_in, typed_where
    from gridsearch_core.input.metadata import meant_by, value_text

    wanted = typed_where(texts, known)
    for key, values in wanted.items():
        if key not in known or not isinstance(values, list):
            continue
        present, is_whole = values_of(index, key)
        if is_whole and not meant_by(set(map(value_text, values)), present):
            refuse_operators_in(key, values)
            asked, listed = " or ".join(map(repr, values)), some_of(list(map(repr, present)), _VALUES_SHOWN)
            raise InputError(f"No picture has the value {asked} for '{key}'; the values are {listed}.")
    return wanted
