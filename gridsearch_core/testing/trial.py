"""A small index with the component in its pipeline, and what the engine hands round in some awkward searches of it."""

import dataclasses
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, TypedDict

import numpy as np
from PIL import Image, ImageOps

from ..api.index import Index
from ..base.arguments import ConfigSource
from ..base.errors import PluginError, QueryError
from ..base.results import Metadata
from ..base.system import scratch_folder
from ..demo import LOGO_NAMES, draw_logo, draw_scene
from ..pipeline.config import load_pipeline
from ..pipeline.contracts import Contract
from ..pipeline.registry import KINDS, Registry, fault_of
from ..plugin import Candidate, Collection, Context, Query, Reranker, hookimpl
from .stand_ins import STAND_INS
from .surroundings import STAND_IN, surround

_SIZE = 400
_WORDS = {
    "extractor": {"euclidean vectors", "binary vectors", "patch grid", "regions", "outlines", "scale", "angle"},
    "quantizer": {"distances", "decoding", "patch codes"},
    "regional_feature": {"points", "payloads", "histograms by cell"},
    "scorer": {"matches"},
    "localizer": {"transforms"},
    "reranker": {"transforms"},
}
"""The agreed words that each kind can make good."""
BLANK = Image.new("RGB", (_SIZE, 300), "grey")
SLIVER = Image.linear_gradient("L").convert("RGB").resize((1, _SIZE))


@cache
def scenes() -> list[Image.Image]:
    return [draw_scene(seed, LOGO_NAMES[: seed % 3]).image.reduce(2) for seed in range(1, 7)]


class Setting(TypedDict, total=False):
    config: ConfigSource
    """A pipeline to take the other stages from."""
    plugins: Iterable[object]
    """Further plugins to take them from."""
    metadata: Sequence[Metadata]
    """Given to the pictures in turn."""


class Call(NamedTuple):
    """The arguments of a reranker."""

    query: Query
    candidates: list[Candidate]
    context: Context


class Trial:
    def __init__(
        self,
        kind: str,
        component: type[Any],
        options: Mapping[str, Any] | None,
        config: ConfigSource | None = None,
        plugins: Iterable[object] = (),
        metadata: Sequence[Metadata] = (),
    ) -> None:
        name = getattr(component, "__name__", type(component).__name__)
        if fault := fault_of(name, component, KINDS[kind]):
            raise PluginError(f"The test takes the class of a component, and the {kind} '{name}' {fault}.")
        self._calls: list[Call] = []
        self._metadata = cycle(metadata or [{}])
        offers: dict[str, dict[str, type]] = {each: {STAND_IN: value} for each, value in STAND_INS.items()}
        offers["reranker"] = {STAND_IN: _probe(self._calls)}
        offers.setdefault(kind, {})[name] = component
        hooks = {f"gridsearch_{each}s": hookimpl(_returning(named)) for each, named in offers.items()}
        self._plugins = [SimpleNamespace(**hooks), *plugins]
        home = sys.modules.get(component.__module__)
        if any(hasattr(home, f"gridsearch_{each}s") for each in KINDS):
            self._plugins.append(home)

        registry = Registry(self._plugins)
        self.pipeline = load_pipeline(surround(kind, component, options or {}, config, registry), registry)
        (self.stage,) = (stage for stage in self.pipeline.stages() if (stage.kind, stage.name) == (kind, name))
        self.contract = Contract(self.stage)
        if self.stage not in load_pipeline(self.pipeline.settings(), registry).stages():
            raise PluginError(f"The {self.stage} must have options that are the same after being stored as JSON.")
        if foreign := self.stage.words("provides") & set().union(*_WORDS.values()) - _WORDS[kind]:
            raise PluginError(f"The {self.stage} provides {min(foreign)}, which only another kind of component can.")
        self.contract.expect(type(component.version) is int, "a whole number as its 'version'", repr(component.version))

    def call(self, method: str, *arguments: object, on: object = None) -> Any:
        """The method's result, if it is the same twice over and the arguments are left alone."""
        given = fingerprint(arguments)
        with self.stage.running() as component:
            result = getattr(on or component, method)(*arguments)
            first = fingerprint(result)
            if fingerprint(arguments) != given:
                raise PluginError(f"The {self.stage} must not change the arguments of '{method}'.")
            second = fingerprint(getattr(on or component, method)(*arguments))
        self.contract.expect(first == second, f"the same from '{method}' each time", "two different results")
        return result

    @contextmanager
    def searches(self) -> Iterator[list[Call]]:
        """The first is for the first scene, whose id ends in 0.png. A stand-in takes a searching component's place."""
        settings = self.pipeline.settings()
        search = settings["search"]
        settings["index"] |= {"size": min(self.pipeline.resolution.size or _SIZE, _SIZE), "detail": None}
        if self.stage.kind == "scorer":
            search["scorers"][-1] = {"use": STAND_IN, "field": self.stage.component.field}
        elif self.stage.kind == "localizer":
            search["localizer"] = STAND_IN
        search["rerankers"] = [*search["rerankers"][:-1], STAND_IN]

        first, *others, removed, late = scenes()
        with (
            scratch_folder() as folder,
            Index.create(Path(folder, "index"), settings, plugins=self._plugins, threads=1) as index,
        ):
            pictures = (first, BLANK, removed, SLIVER, *others)
            paths = [Path(folder, f"{number}.png") for number in range(len(pictures))]
            for path, picture in zip(paths, pictures, strict=True):
                picture.save(path, compress_level=0)
            index.add(paths, metadata=dict(zip(map(str, paths), self._metadata, strict=False)))
            index.add_image("late", late, {**next(self._metadata), "batch": "second"})
            index.remove(paths[2])
            with suppress(QueryError):  # there are no features
                index.search(first)
            self.contract.expect(self._calls, "something to search for in a cluttered scene", "nothing")
            logo, part = draw_logo(LOGO_NAMES[0]), (late, (100, 50, 300, 250))
            index.search([BLANK, logo, part], negatives=[removed, BLANK], instances=2)
            for batch in ("second", "none"):
                index.search(first, where={"batch": batch})
            if self.stage.kind in ("scorer", "reranker"):
                index.search(ImageOps.mirror(first), negatives=[part], mirror=True)
            yield self._calls


def _returning(named: Mapping[str, type]) -> Any:
    return lambda: named


def _probe(calls: list[Call]) -> type[Reranker]:
    class Probe(Reranker):
        def shortlist(self, collection: Collection) -> int:
            return len(collection)

        def rerank(self, query: Query, candidates: Sequence[Candidate], context: Context) -> list[Candidate]:
            calls.append(Call(query, list(candidates), context))
            return []

    return Probe


def fingerprint(value: Any) -> object:
    """Equal for equal data. Of the engine's other objects, only the type counts."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.str, value.shape, value.tobytes()
    if dataclasses.is_dataclass(value):
        parts = (part.name for part in dataclasses.fields(value) if not part.name.startswith("_"))
        return [fingerprint(getattr(value, name)) for name in parts]
    if isinstance(value, Mapping):
        return {key: fingerprint(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [fingerprint(part) for part in value]
    return repr(value) if isinstance(value, str | int | float) else type(value)
