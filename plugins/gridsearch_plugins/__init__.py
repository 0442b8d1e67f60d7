"""The components and presets that ship with gridsearch. They register as any other plugin does.

Each file in the folder of a kind defines one method, which is offered under the file's name.
"""

import pkgutil
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from gridsearch_core.plugin import (
    Component,
    Extractor,
    Localizer,
    OnDemand,
    Quantizer,
    RegionalFeature,
    Reranker,
    Scorer,
    Source,
    hookimpl,
)

_HERE = Path(__file__).parent


@cache
def _methods(folder: str) -> Mapping[str, Any]:
    @cache
    def load(name: str) -> type:
        module = import_module(f"{__name__}.{folder}.{name}")
        own = (
            value for value in vars(module).values() if isinstance(value, type) and value.__module__ == module.__name__
        )
        (method,) = (value for value in own if issubclass(value, Component))
        return method

    return OnDemand((file.name for file in pkgutil.iter_modules([str(_HERE / folder)])), load)


@hookimpl
def gridsearch_extractors() -> Mapping[str, type[Extractor]]:
    return _methods("extractors")


@hookimpl
def gridsearch_quantizers() -> Mapping[str, type[Quantizer]]:
    return _methods("quantizers")


@hookimpl
def gridsearch_regional_features() -> Mapping[str, type[RegionalFeature]]:
    return _methods("regional")


@hookimpl
def gridsearch_scorers() -> Mapping[str, type[Scorer]]:
    return _methods("scorers")


@hookimpl
def gridsearch_localizers() -> Mapping[str, type[Localizer]]:
    return _methods("localizers")


@hookimpl
def gridsearch_rerankers() -> Mapping[str, type[Reranker]]:
    return _methods("rerankers")


@hookimpl
def gridsearch_sources() -> Mapping[str, type[Source]]:
    return _methods("sources")


@hookimpl
def gridsearch_presets() -> dict[str, Path]:
    return {path.stem: path for path in (_HERE / "presets").glob("*.yaml")}
