"""The three kinds of component that search."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from ..base.results import Box
from .collection import Collection
from .components import Component
from .features import Features
from .query import Candidate, Example, Query
from .scores import Scores


class Scorer(Component):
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

    def report(self, done: int, total: int) -> None:
        """Tell the user how far this reranker has come. It does not return if the search has been cancelled."""


class Reranker(Component):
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
