"""The hooks. They only register: a pipeline decides which stages run, and a file which source."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import pluggy

from .index_components import Extractor, Quantizer, RegionalFeature
from .search_components import Localizer, Reranker, Scorer
from .sources import Source

PROJECT = "gridsearch"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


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
