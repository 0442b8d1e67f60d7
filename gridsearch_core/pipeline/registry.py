"""Which components and presets are there? Each index asks afresh: there is no global manager."""

import difflib
import inspect
import os
import re
import sys
import traceback
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy
import pydantic

from ..base.arguments import resolved
from ..base.cache import once
from ..base.errors import PluginError
from ..base.garbage import importing
from ..base.installation import DISTRIBUTION
from ..base.results import ComponentInfo
from ..plugin import Extractor, Localizer, Quantizer, RegionalFeature, Reranker, Scorer, Source
from ..plugin.hookspecs import PROJECT, Hooks, OnDemand
from .code_digests import SAME_CODE, code_digest

KINDS: dict[str, type] = {
    "extractor": Extractor,
    "quantizer": Quantizer,
    "regional_feature": RegionalFeature,
    "scorer": Scorer,
    "localizer": Localizer,
    "reranker": Reranker,
    "source": Source,
    "preset": Path,
}
STAGES = [kind for kind in KINDS if kind not in ("source", "preset")]
"""The kinds that a pipeline names."""
STORED_KINDS = ("extractor", "quantizer", "regional_feature")
_HOOKS = [f"gridsearch_{kind}s" for kind in KINDS]
_OPTIONAL_METHODS = ("needs", "provides", "sample_size", "shortlist")


@dataclass(frozen=True)
class Offer:
    kind: str
    name: str
    origin: str
    among: Mapping[str, Any]
    """The answer of its hook."""
    code: str | None = None
    """The digest of its code, if it comes from a loose file and shapes what is stored."""

    @once
    def value(self) -> Any:
        try:
            with importing():
                return _checked(self.kind, self.name, self.among[self.name])
        except (Exception, SystemExit) as error:
            raise PluginError(f"The plugin {self.origin} cannot be loaded: {describe(error)}.") from error

    def answers_to(self, name: str) -> bool:
        return name in (self.name, f"{self.origin}:{self.name}")

    def summary(self) -> str:
        text = self.value.read_text("utf-8") if self.kind == "preset" else self.value.__doc__ or ""
        first = text.strip().partition("\n")[0]
        return str(first.removeprefix("# ") if self.kind != "preset" or first.startswith("#") else "")


def fault_of(name: object, value: Any, base: type) -> str | None:
    if not isinstance(name, str):
        return "is not named by a string"
    if base is Path:
        return None if isinstance(value, Path) and value.is_file() else "is not the Path of a file"
    if isinstance(value, base):
        return "is an instance: give its class"
    if not (inspect.isclass(value) and issubclass(value, base)):
        return f"is not a subclass of {base.__name__}"
    for method in _OPTIONAL_METHODS:
        if hasattr(base, method) and getattr(value, method, None) is getattr(base, method):
            methods = [own for own, member in vars(value).items() if inspect.isfunction(member) and own[0] != "_"]
            if near := difflib.get_close_matches(method, methods, 1, 0.88):
                return f"has a method '{near[0]}', which would never be called: did you mean '{method}'?"
    if base is Source and not isinstance(getattr(value, "suffixes", None), set | frozenset):
        return "has no set of 'suffixes'"
    missing = ", ".join(sorted(getattr(value, "__abstractmethods__", ())))
    return f"does not implement {missing}" if missing else None


def _checked(kind: str, name: str, value: object) -> Any:
    if fault := fault_of(name, value, KINDS[kind]):
        raise TypeError(f"the {kind} {name!r} {fault}")
    return value


def _offers_of(plugin: object, origin: str, in_full: bool = True) -> list[Offer]:
    # A manager of its own, so that a plugin that fails takes no other with it.
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(Hooks)
    manager.register(plugin, origin)
    marked = [caller.name for caller in manager.get_hookcallers(plugin) or ()]
    if unknown := [name for name in marked if name not in _HOOKS]:
        raise TypeError(f"unknown hook '{unknown[0]}'; the hooks are {', '.join(_HOOKS)}")
    if unmarked := [name for name in _HOOKS if name not in marked and hasattr(plugin, name)]:
        raise TypeError(f"{unmarked[0]} is not marked with @hookimpl")
    if not marked:
        raise TypeError("it has no function marked with @hookimpl")
    offers = []
    for kind in KINDS:
        for answer in getattr(manager.hook, f"gridsearch_{kind}s")():
            if not isinstance(answer, Mapping):
                raise TypeError(f"gridsearch_{kind}s must return a mapping from names, not a {type(answer).__name__}")
            if in_full or not isinstance(answer, OnDemand):
                answer = {name: _checked(kind, name, value) for name, value in answer.items()}
            offers += [Offer(kind, name, origin, answer) for name in answer]
    return offers


def _with_code(offer: Offer, module: object, source: bytes) -> Offer:
    if offer.kind not in STORED_KINDS:
        return offer
    # A class that a function makes is found by way of the hook.
    name = offer.value.__name__
    code = code_digest(source, name if vars(module).get(name) is offer.value else f"gridsearch_{offer.kind}s")
    same = getattr(module, SAME_CODE, {})
    for _ in same:
        code = same.get(code, code)
    return replace(offer, code=str(code))


def _loose_source(plugin: object) -> bytes | None:
    """Of a module that is one file. A package answers for its `version`s, and a script holds more than the plugin."""
    if not isinstance(plugin, ModuleType) or plugin.__package__ or plugin.__name__ == "__main__":
        return None
    if not (plugin.__spec__ and (file := Path(plugin.__spec__.origin or "")).suffix == ".py" and file.is_file()):
        return None
    # It runs the code that it was loaded with, until a reload gives it a new spec.
    source: bytes = vars(plugin.__spec__).setdefault("gridsearch_source", file.read_bytes())
    return source


def _run_file(path: Path, source: bytes) -> ModuleType:
    """Afresh each time, so that an edit counts. The prefix keeps a file such as `json.py` from hiding a module."""
    module = ModuleType("gridsearch_file_" + re.sub(r"\W", "_", path.stem))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where dataclasses, pydantic and numba's cache look for it
    exec(compile(source, path, "exec"), vars(module))
    return module


class Registry:
    """The installed plugins, and those that the user passes in: modules, objects, or the paths of Python files.

    Nothing else is ever loaded. A name in a pipeline, and so in an index, only chooses among these.
    """

    def __init__(self, plugins: Iterable[object] = (), *, in_full: bool = False) -> None:
        """`in_full` also loads what the installed plugins offer on demand."""
        self.offers: list[Offer] = []
        self.broken: dict[str, str] = {}
        """An installed plugin that fails is reported when something is missed, and harms no other pipeline."""
        loaded = []
        for entry in entry_points(group=PROJECT):
            origin = entry.dist.name if entry.dist else entry.name
            try:
                self.offers += _offers_of(plugin := entry.load(), origin, in_full)
                loaded.append((plugin, origin))
            except (Exception, SystemExit) as error:
                self.broken[origin] = describe(error)
        self._passed_in: set[str] = set()
        self.given: list[object] = []
        """The plugins that were passed in, a file as its resolved path."""
        for plugin in plugins if isinstance(plugins, Iterable) and not isinstance(plugins, str) else [plugins]:
            if isinstance(plugin, str | os.PathLike):
                given, plugin = os.fspath(plugin), resolved(plugin)
                if not (given.endswith(".py") and os.path.isfile(plugin)):  # noqa: PTH113 (pathlib can raise)
                    raise PluginError(f"The plugin {given} is not an existing file whose name ends in .py.")
            origin = next((origin for other, origin in loaded if other == plugin), "") or self._load(plugin)
            loaded.append((plugin, origin))
            self._passed_in.add(origin)
            self.given.append(plugin)

    def _load(self, plugin: object) -> str:
        """Returns its origin."""
        file = plugin if isinstance(plugin, Path) else None
        origin = str(getattr(plugin, "__name__", type(plugin).__name__))
        if file:
            origin = str(file) if file.name in self._passed_in else file.name
        try:
            if file:
                plugin = _run_file(file, text := file.read_bytes())
            source = text if file else _loose_source(plugin)
            offers = _offers_of(plugin, origin)
            self.offers += [_with_code(offer, plugin, source) for offer in offers] if source else offers
        except (Exception, SystemExit) as error:
            raise PluginError(f"The plugin {origin} cannot be loaded: {describe(error, file)}.") from error
        return origin

    def in_order(self) -> list[Offer]:
        return sorted(self.offers, key=lambda offer: (list(KINDS).index(offer.kind), offer.name))

    def names(self, kind: str) -> list[str]:
        return sorted({offer.name for offer in self.offers if offer.kind == kind})

    def providers(self, words: frozenset[str]) -> list[str]:
        """The components that provide one of these words with their default options."""
        names = []
        for offer in self.in_order():
            with suppress(Exception):  # presets, and components that cannot say without their options
                names += [offer.name] if words & offer.value.model_construct().provides() else []
        return names

    def preferred(self, kind: str, name: str) -> list[Offer]:
        """`name` may be written `origin:name`, which is needed only where two other plugins offer one name."""
        offers = [o for o in self.offers if o.kind == kind and o.answers_to(name)]
        # Installing a plugin must not change a pipeline that works: shipped names come first, then those passed in.
        for preferred in ({DISTRIBUTION}, self._passed_in):
            offers = [offer for offer in offers if offer.origin in preferred] or offers
        return offers

    def find(self, kind: str, name: str) -> Offer | None:
        if len(offers := self.preferred(kind, name)) > 1:
            choices = " or ".join(f"{offer.origin}:{offer.name}" for offer in offers)
            raise PluginError(f"Several plugins offer the {kind} '{name}': write {choices}.")
        return offers[0] if offers else None

    def failures(self) -> str:
        """The end of a sentence about something that was not found."""
        return "".join(f"; the plugin {origin} failed to load ({cause})" for origin, cause in self.broken.items())


def describe(error: BaseException, file: object = None) -> str:
    """On one line, with the last line of `file` that the error passed through."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == str(file)]
    place = f" ({Path(str(file)).name}, line {lines[-1]})" if lines else ""
    if isinstance(error, pydantic.PydanticUserError) and error.code == "model-field-missing-annotation":
        written = re.findall("`(.*?)`", error.message)[0]
        return (
            f"'{written}' has no type: write an option as 'name: float = 1', and needs and provides as methods{place}"
        )
    return " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".") + place


def list_components(plugins: Iterable[object] = ()) -> list[ComponentInfo]:
    """Every component and preset that a pipeline can name, then the plugins that failed to load, as kind "broken"."""
    registry = Registry(plugins, in_full=True)
    return [ComponentInfo(offer.kind, offer.name, offer.origin, offer.summary()) for offer in registry.in_order()] + [
        ComponentInfo("broken", origin, origin, cause) for origin, cause in registry.broken.items()
    ]
