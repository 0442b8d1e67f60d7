"""The hooks. They only register: a pipeline alone decides which components run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import pluggy

from .index_components import Extractor, Quantizer, RegionalFeature
from .search_components import Localizer, Reranker, Scorer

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
    def gridsearch_presets(self) -> Mapping[str, Path]:
        """Pipeline files by name."""
