"""From a preset's name, a YAML file or a mapping to one mapping, with `extends` followed."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..base.arguments import ConfigSource
from ..base.errors import ConfigError
from ..input.yaml_files import read_yaml
from .registry import Registry

_MAX_CHAIN = 16


def load_source(
    source: ConfigSource, registry: Registry, beside: Path = Path(), depth: int = 0
) -> tuple[dict[str, Any], str]:
    """The settings, and what to call their source in a message."""
    if isinstance(source, Mapping):
        content, name = dict(source), "the pipeline"
    elif not isinstance(source, str | os.PathLike):
        raise ConfigError(f"A pipeline is a preset's name, a YAML file or a mapping, not {source!r}.")
    else:
        preset = registry.find("preset", source) if isinstance(source, str) else None
        path = preset.value if preset else beside / os.path.expanduser(source)  # noqa: PTH111
        if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises on an unknown user or an overlong name)
            presets = ", ".join(registry.names("preset"))
            raise ConfigError(
                f"'{source}' is neither a file nor a preset; the presets are {presets}{registry.failures()}."
            )
        content, name, beside = read_yaml(path), f"preset {source}" if preset else str(path), path.parent
    if (base := content.pop("extends", None)) is None:
        return content, name
    if depth == _MAX_CHAIN:
        raise ConfigError(f"'extends' goes round in a circle, or through more than {_MAX_CHAIN} files.")
    try:
        return _extend(load_source(base, registry, beside, depth + 1)[0], content), name
    except ConfigError as error:
        raise error if depth else ConfigError(f"In {name}, at extends: {error}") from None


def preset_behind(source: ConfigSource, registry: Registry, beside: Path = Path()) -> str | None:
    """The preset whose search half a valid pipeline takes unchanged."""
    if isinstance(source, str) and registry.find("preset", source):
        return source
    if not isinstance(source, Mapping):
        source, beside = read_yaml(path := beside / os.path.expanduser(source)), path.parent  # noqa: PTH111
    return None if "search" in source else preset_behind(source["extends"], registry, beside)


def _extend(base: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(search := base.get("search"), Mapping):
        index = override(base, changes).get("index")
        base = {**base, "search": carried_over(search, base.get("index"), index)}
    if _at(changes, "index", "size") and _at(base, "index", "detail"):
        base = override(base, {"index": {"detail": None}})
    return dict(override(base, changes))


def carried_over(search: Mapping[str, Any], old_index: Any, new_index: Any) -> Mapping[str, Any]:
    """A search half, less its query options for components that the new index half has replaced or dropped."""
    if not isinstance(chains := search.get("features"), Mapping):
        return search
    features = {}
    for name, chain in chains.items():
        old, new = _at(old_index, "features", name), _at(new_index, "features", name)
        if old is None or not isinstance(chain, Mapping):
            features[name] = chain  # for the builder to judge
        elif new is not None:
            features[name] = {kind: options for kind, options in chain.items() if _use(old, kind) == _use(new, kind)}
    return {**search, "features": features}


def _at(content: Any, *keys: str) -> Any:
    for key in keys:
        content = content.get(key) if isinstance(content, Mapping) else None
    return content


def _use(chain: Any, kind: str) -> Any:
    return _at(chain, kind, "use") or _at(chain, kind)


def override(base: Any, changes: Any) -> Any:
    """Mappings merge key by key. Lists are replaced, and so is a component when `use` names another."""
    if isinstance(base, str) and isinstance(changes, Mapping):
        base = {"use": base}  # a component's name alone is short for this
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    if changes.get("use", base.get("use")) != base.get("use"):
        return changes
    return {**base, **{key: override(base.get(key), value) for key, value in changes.items()}}
