"""The hooks. They only register: a pipeline decides which stages run, and a file which source."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Protocol, TypeVar

import pluggy

from .index_components import Extractor, Quantizer, RegionalFeature
from .search_components import Localizer, Reranker, Scorer
from .sources import Source

PROJECT = "gridsearch"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)

Offered = TypeVar("Offered")


class OnDemand(Mapping[str, Offered]):
    """A hook's answer for a plugin with many components. Only those that are used are loaded, and checked."""

    def __init__(self, names: Iterable[str], load: Callable[[str], Offered]) -> None:
        self._names, self._load = list(names), load

    def __getitem__(self, name: str) -> Offered:
        if name not in self._names:
            raise KeyError(name)
        return self._load(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Hooks(Protocol):
    @hookspec
    def gridsearch_extractors(self) -> Mapping[str, type[Extractor]]:
        """Extractors by name."""

    @hookspec
    def gridsearch_quantizers(self) -> Mapping[str, type[Quantizer]]:
        """Quantizers by name."""

    @hookspec
    def gridsearch_regional_features(self) -> Mapping[str, type[RegionalFeature]]:
        """Regional features by name."""

    @hookspec
    def gridsearch_scorers(self) -> Mapping[str, type[Scorer]]:
        """Scorers by name."""

    @hookspec
    def gridsearch_localizers(self) -> Mapping[str, type[Localizer]]:
        """Localizers by name."""

    @hookspec
    def gridsearch_rerankers(self) -> Mapping[str, type[Reranker]]:
        """Rerankers by name."""

    @hookspec
    def gridsearch_sources(self) -> Mapping[str, type[Source]]:
        """Sources by name."""

    @hookspec
    def gridsearch_presets(self) -> Mapping[str, Path]:
        """Pipeline files by name."""
