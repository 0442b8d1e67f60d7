"""The three kinds of component that search."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

import numpy as np

from ..base.arrays import Array
from ..base.results import Box
from .collection import Collection
from .components import Component
from .features import Features
from .query import Candidate, Example, Query
from .scores import Scores
from .sharing import Pooled, Shared


class Weighing(Component):
    """A scorer or a reranker. On a shard's server it sees only that shard, and may need figures of all of them."""

    def shard_statistics(self, query: Query, collection: Collection) -> Mapping[str, Array]:
        """Figures of one shard, taken before the search and without the filter. Their size should not grow with it."""
        return {}

    def joined_statistics(self, shards: Sequence[Mapping[str, Array]]) -> Mapping[str, Array]:
        """From those of each shard. Every stage then finds them in `Collection.statistics`. By default, their sums."""
        sums: dict[str, Array] = {}
        for name, values in (pair for shard in shards for pair in shard.items()):
            sums[name] = np.asarray(sums[name] + values) if name in sums else values
        return sums


class Scorer(Weighing):
    """Scores cells against the query."""

    field: str
    """The name of the field of the index that it reads."""

    @abstractmethod
    def score(self, query: Query, collection: Collection, so_far: Scores | None) -> Scores:
        """Its own scores, which the engine adds to those of the scorers before it."""


class Localizer(Component):
    """Finds the best boxes."""

    @abstractmethod
    def locate(self, scores: Scores, count: int) -> list[Candidate]:
        """The best box in each of the `count` best pictures, best first."""


class Context(Protocol):
    """What a reranker can ask of the engine."""

    @property
    def collection(self) -> Collection: ...

    @property
    def scores(self) -> Scores:
        """What the scorers made of the query, with their matches."""

    def locate(self, count: int) -> list[Candidate]:
        """Run the localizer again, for a longer shortlist."""

    def example(self, outline: Box, features: Mapping[str, Features]) -> Example:
        """Quantize and bundle features as those of a query are."""

    def search(self, query: Query, count: int = 1, *, unfiltered: bool = False) -> list[Candidate]:
        """Run the stages before this reranker on another query, for at least `count` pictures if there are.

        Slow rerankers are left out. `unfiltered` takes in the pictures that the user's filter excludes, and asks
        for at least as many as this search has. Nothing of those may show in a hit.
        """

    def share(self, tables: Mapping[str, Shared]) -> dict[str, Pooled]:
        """Each table's best items, together with those that the other shards give under its name.

        It costs one request to every shard, so give all tables at once, and call it even if they are empty. The other
        shards' items stay the same for a whole search, and there are none in the search for a reranker's own query.
        """

    def report(self, done: int, total: int) -> None:
        """Tell the user how far this reranker has come. It does not return if the search has been cancelled."""


class Reranker(Weighing):
    """Reorders, rescores, adds or drops candidates, and gives the verdict."""

    is_slow: ClassVar[bool] = False
    """Whether it takes seconds. It then runs once a search, and a quick search leaves it out."""

    def further_fields(self) -> set[str]:
        """The fields that it reads besides one named by an option `field`. Examples then have their rows too."""
        return set()

    def shortlist(self, collection: Collection) -> int:
        """How many candidates it wants to see, even if the user asked for fewer."""
        return 0

    @abstractmethod
    def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
        """Best first."""
