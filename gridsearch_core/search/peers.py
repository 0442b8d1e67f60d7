"""The other shards of a search. All run the same pipeline on their own pictures, and stop now and then to compare."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..base.arrays import Array, ranges, starts_of
from ..base.results import Progress, ProgressCallback
from ..pipeline.contracts import Contract
from ..plugin import Pooled, Shared
from .filters import Facts

Tables = Mapping[str, Shared]


@dataclass(frozen=True)
class Survey:
    """What has to be known of the whole collection before it is searched."""

    facts: Facts
    statistics: list[dict[str, Array]] = field(default_factory=list)
    """Of each scorer, and then of each reranker."""


class Peers:
    """As it stands, it is for a search that has the whole collection at hand."""

    shards = 1
    """This one included."""

    def __init__(self, progress: ProgressCallback | None = None) -> None:
        self._progress = progress

    def agree(self, own: Survey) -> Survey:
        """That of all shards together."""
        return own

    def share(self, reranker: int, tables: Tables) -> Tables:
        """The other shards' best items, from the tables of those names that the reranker with this number has there."""
        return {}

    def report(self, progress: Progress) -> None:
        if self._progress:
            self._progress(progress)


def check_table(table: Shared, reranker: object, like: Shared | None = None) -> None:
    """`like` is another shard's table of that name."""
    (contract := Contract(f"{reranker}, in calling 'share',", "pass")).instance(table, Shared)
    contract.array(table.merit, "merit", (None,))
    contract.expect(isinstance(table.most, int) and table.most >= 0, "a count as 'most'", repr(table.most))
    if table.lengths is not None:
        contract.array(table.lengths, "lengths", table.merit.shape, "integers", 1 << 32)
    for name, column in table.columns.items():
        contract.array(column, name, (int(lengths_of(table).sum()), *np.shape(column)[1:]))
    if like:
        theirs, ours = ({name: (c.dtype, c.shape[1:]) for name, c in each.columns.items()} for each in (table, like))
        is_alike = theirs == ours and (table.lengths is None) == (like.lengths is None)
        contract.expect(is_alike, "columns of the same type and width in every shard", "others")


def lengths_of(table: Shared) -> Array:
    return np.ones(len(table.merit), np.int64) if table.lengths is None else table.lengths.astype(np.int64)


def best_items(tables: Sequence[Shared]) -> list[Shared]:
    """Each table with only those of its items that are among the best of all."""
    return list(map(_chosen, tables, _best(tables)))


def joined(tables: Sequence[Shared]) -> Shared:
    filled = [table for table in tables if len(table.merit)] or tables[:1]
    if len(filled) == 1:
        return filled[0]
    columns = {name: np.concatenate([table.columns[name] for table in filled]) for name in filled[0].columns}
    lengths = None if filled[0].lengths is None else np.concatenate(list(map(lengths_of, filled)))
    return Shared(np.concatenate([table.merit for table in filled]), filled[0].most, columns, lengths)


def pooled(own: Shared, others: Shared | None) -> Pooled:
    numbers = _best(tables := [own] if others is None else [own, others])
    both = joined(list(map(_chosen, tables, numbers)))
    return Pooled(numbers[0], both.merit, both.columns, lengths_of(both))


def _best(tables: Sequence[Shared]) -> list[Array]:
    merit, starts = np.concatenate([table.merit for table in tables]), starts_of([len(t.merit) for t in tables])
    best = np.sort(np.argsort(-merit.astype(float), kind="stable")[: tables[0].most])
    return [own - first for own, first in zip(np.split(best, best.searchsorted(starts[1:-1])), starts, strict=False)]


def _chosen(table: Shared, items: Array) -> Shared:
    if len(items) == len(table.merit):
        return table
    starts = starts_of(lengths_of(table))
    rows = ranges(starts[items], starts[items + 1])
    columns = {name: column[rows] for name, column in table.columns.items()}
    return Shared(table.merit[items], table.most, columns, None if table.lengths is None else table.lengths[items])
