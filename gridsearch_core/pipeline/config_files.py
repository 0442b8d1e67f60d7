"""From a preset's name, a YAML file or a mapping to one mapping, with `extends` followed and `set` applied."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..base.arguments import ConfigSource
from ..base.errors import ConfigError
from ..input.yaml_files import read_yaml
from ..store.format_1 import FORMER_SETTINGS, RENAMED_PRESETS
from .changes import Settings, changed, nested, override, path_of, with_query_options_moved
from .keys import at
from .registry import Registry

_MAX_CHAIN = 16


@dataclass(frozen=True)
class Layer:
    """What one preset, file, mapping or setting says itself."""

    content: Settings
    name: str
    preset: str | None = None


@dataclass(frozen=True)
class Config:
    settings: Settings
    name: str
    """What to call it in a message."""
    layers: list[Layer]
    """From the bottom up, without an index's own pipeline."""
    stands_alone: bool
    """Whether it has an index half at the bottom, and so is more than a change to another pipeline."""


def meanings_for(stored: Settings, registry: Registry) -> dict[str, str]:
    """The names of presets that keep their first meaning for this index, since it has that one's features only."""

    def is_stored(name: str) -> bool:
        own = at(read_yaml(preset.value), "index", "features") if (preset := registry.find("preset", name)) else None
        return bool(own and own.keys() <= stored["index"]["features"].keys())

    return {name: first for name, first in RENAMED_PRESETS.items() if is_stored(first) and not is_stored(name)}


def _as_it_was(layer: Layer, stored: Settings | None) -> Settings:
    """A preset with those of its former settings that the index has."""
    content = layer.content
    for key, former in FORMER_SETTINGS.get(layer.preset or "", {}).items():
        if stored and at(stored, *(path := key.split("."))) == former and at(content, *path) is not None:
            content = override(content, nested(path, former))
    return content


def load_source(
    source: ConfigSource, registry: Registry, stored: Settings | None = None, meanings: Mapping[str, str] | None = None
) -> Config:
    """A source with no index half changes the `stored` pipeline, or else the preset `default`.

    `meanings` replace the names of presets that the user wrote. By default they are those for `stored`.
    """
    given = _layers(source, registry, meanings or (meanings_for(stored, registry) if stored else {}))
    name, stands_alone = given[-1].name, "index" in given[0].content
    if not stands_alone and stored is None:
        given, name = _layers("default", registry, {}) + given, f"{name}, on top of the preset default"
    settings: Settings = {} if stands_alone or stored is None else stored
    layers: list[Layer] = []

    def add(layer: Layer, content: Settings) -> Settings:
        layers.append(replace(layer, content=with_query_options_moved(content)))
        return changed(settings, layers[-1].content, registry)

    for layer in given:
        content, place = dict(_as_it_was(layer, stored)), f"In {layer.name}, at "
        try:
            if not isinstance(by_key := content.pop("set", {}), Mapping):
                raise ConfigError(f"set: expected keys with values, not {by_key!r}.")
            settings = add(layer, content)
            keys: dict[tuple[str, ...], str] = {}
            for key, value in by_key.items():
                place = f"In {layer.name}: "
                path = path_of(str(key), settings, registry)
                if (first := keys.setdefault(tuple(path), key)) != key:
                    raise ConfigError(f"'{first}' and '{key}' are the same setting.")
                settings = add(layer, nested(path, value))
        except ConfigError as error:
            raise ConfigError(f"{place}{error}") from None
    return Config(settings, name, layers, stands_alone)


def _layers(
    source: ConfigSource, registry: Registry, meanings: Mapping[str, str], beside: Path = Path(), depth: int = 0
) -> list[Layer]:
    preset = None
    if isinstance(source, Mapping):
        content, name = dict(source), "the pipeline"
    elif not isinstance(source, str | os.PathLike):
        raise ConfigError(f"A pipeline is a preset's name, a YAML file or a mapping, not {source!r}.")
    else:
        source = meanings.get(source, source) if isinstance(source, str) else source
        preset = registry.find("preset", source) if isinstance(source, str) else None
        path = preset.value if preset else beside / os.path.expanduser(source)  # noqa: PTH111
        if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises on an unknown user or an overlong name)
            presets = ", ".join(registry.names("preset"))
            raise ConfigError(
                f"'{source}' is neither a file nor a preset; the presets are {presets}{registry.failures()}."
            )
        content, name, beside = read_yaml(path), f"preset {source}" if preset else str(path), path.parent
    under = []
    if (base := content.pop("extends", None)) is not None:
        if depth == _MAX_CHAIN:
            raise ConfigError(f"'extends' goes round in a circle, or through more than {_MAX_CHAIN} files.")
        try:
            under = _layers(base, registry, {} if preset else meanings, beside, depth + 1)
        except ConfigError as error:
            raise error if depth else ConfigError(f"In {name}, at extends: {error}") from None
    if isinstance(source, Mapping) and isinstance(by_key := content.get("set"), Mapping) and by_key:
        listed = ", ".join(f"{key}={json.dumps(value, default=repr, skipkeys=True)}" for key, value in by_key.items())
        name = f"{under[-1].name if under else name} with {listed}"
    return [*under, Layer(content, name, str(source) if preset else None)]


def preset_behind(source: ConfigSource, registry: Registry) -> str | None:
    """The preset whose search half a valid pipeline takes unchanged."""
    layers = reversed(load_source(source, registry).layers)
    return next(layer.preset for layer in layers if layer.preset or "search" in layer.content)
