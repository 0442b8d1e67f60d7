"""The indexes that one call reads: an index, folders as one view, or shards of which some are servers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Concatenate, ParamSpec, TypeVar

from ..base.results import ProgressCallback
from ..pipeline.stages import Pipeline
from ..store.trained import Models
from .given_pictures import search_part
from .parts import Part
from .peers import Peers
from .searcher import Request, Searcher

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
Question = Callable[Concatenate[Searcher, Arguments], Answer]
"""One of those in `questions.py`."""


class Members(ABC):
    """Each goes by its name."""

    names: Sequence[str]
    missing: Sequence[str]
    """The shards that have been left out so far."""

    @abstractmethod
    def ask_all(
        self, question: Question[Arguments, Answer], /, *given: Arguments.args, **_: Arguments.kwargs
    ) -> dict[str, Answer]: ...

    @abstractmethod
    def ask(
        self, member: str, question: Question[Arguments, Answer], /, *given: Arguments.args, **_: Arguments.kwargs
    ) -> Answer: ...

    @abstractmethod
    def search(self, pipeline: Pipeline, request: Request, progress: ProgressCallback | None) -> dict[str, Part]: ...

    @abstractmethod
    def models(self) -> Models: ...

    @abstractmethod
    def at_hand(self) -> list[Searcher]:
        """Those that are on this machine."""


class OneView(Members):
    def __init__(self, searcher: Searcher) -> None:
        self.searcher, self.names, self.missing = searcher, [searcher.snapshot.name], searcher.snapshot.missing

    def ask_all(
        self, question: Question[Arguments, Answer], /, *given: Arguments.args, **_: Arguments.kwargs
    ) -> dict[str, Answer]:
        return {self.names[0]: question(self.searcher, *given, **_)}

    def ask(
        self, member: str, question: Question[Arguments, Answer], /, *given: Arguments.args, **_: Arguments.kwargs
    ) -> Answer:
        return question(self.searcher, *given, **_)

    def search(self, pipeline: Pipeline, request: Request, progress: ProgressCallback | None) -> dict[str, Part]:
        return self.ask_all(search_part, pipeline, request, Peers(progress))

    def models(self) -> Models:
        return self.searcher.models

    def at_hand(self) -> list[Searcher]:
        return [self.searcher]
