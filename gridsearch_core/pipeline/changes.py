"""How one layer of settings changes those under it."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from ..base.errors import ConfigError
from .keys import LISTS, at, full_key, leaves, near, short_name, use_of
from .registry import Registry
from .stages import is_for_query

Settings = Mapping[str, Any]
CHAIN = ("extractor", "quantizer")


def override(base: Any, changes: Any) -> Any:
    """Mappings merge key by key. Lists are replaced, and so is a component when `use` names another."""
    if isinstance(base, str) and isinstance(changes, Mapping):
        base = {"use": base}  # a component's name alone is short for this
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    if changes.get("use", base.get("use")) != base.get("use"):
        return changes
    return {**base, **{key: override(base.get(key), value) for key, value in changes.items()}}


def changed(base: Settings, changes: Settings, registry: Registry) -> Settings:
    """As `override`, with the rules that tie the two halves together, and with lists changed by name."""
    for half, part in (("index", "features"), ("index", "fields"), ("search", "features")):
        inherited = _mapping(at(base, "index", part))
        for name, content in _mapping(at(changes, half, part)).items():
            if content is None and inherited and name not in inherited:
                problem = f"there is no '{name}' to drop{near(name, inherited)}; there are {', '.join(inherited)}"
                raise ConfigError(f"{half}.{part}: {problem}.")
    if isinstance(search := base.get("search"), Mapping):
        index = override(base, changes).get("index")
        base = {**base, "search": carried_over(search, base.get("index"), index, registry)}
    if at(changes, "index", "size") and at(base, "index", "detail"):
        base = override(base, {"index": {"detail": None}})
    for key in LISTS:
        if isinstance(by_name := at(changes, "search", key), Mapping):
            changes = override(changes, {"search": {key: _changed_list(at(base, "search", key), by_name, key)}})
    return dict(override(base, changes))


def _changed_list(base: Any, by_name: Settings, key: str) -> list[Any]:
    components = list(base) if isinstance(base, list | tuple) else []
    names, kind = list(map(short_name, components)), LISTS[key]
    for name, change in by_name.items():
        places = [number for number, own in enumerate(names) if short_name(name) in (own, str(number))]
        if len(places) > 1:
            numbers = " or ".join(map(str, places))
            raise ConfigError(f"search.{key}: there are several '{name}', so write its position instead: {numbers}.")
        if places:
            components[places[0]] = override(components[places[0]], change)
        elif change is not None and short_name(change) == short_name(name):
            components.append(change)
        else:
            raise ConfigError(
                f"search.{key}: the pipeline has no {kind} '{name}'{near(name, names)}; it has "
                f"{', '.join(names) or 'none'}. To add one at the end, write NAME: {{use: NAME}}."
            )
    return [component for component in components if component is not None]


def with_query_options_moved(layer: Settings) -> Settings:
    """A `query_` option belongs to the search half, wherever it was written."""
    for name, chain in _mapping(at(layer, "index", "features")).items():
        for kind in CHAIN:
            options = _mapping(at(chain, kind))
            if not (moved := {option: value for option, value in options.items() if is_for_query(option)}):
                continue
            searching = _mapping(at(layer, "search", "features", name, kind))
            for option in moved:
                if searching.get(option, moved[option]) != moved[option]:
                    raise ConfigError(f"index.features.{name}.{kind}.{option}: search.features gives another value.")
            rest = {option: value for option, value in options.items() if option not in moved}
            path = ["index", "features", name, kind]
            layer = override(override(layer, nested(path, None)), nested(path, rest))
            layer = override(nested(["search", *path[1:]], moved), layer)
    return layer


def carried_over(search: Settings, old_index: Any, new_index: Any, registry: Registry, keep: bool = False) -> Settings:
    """A search half for another index half. Its query options go to whichever components have taken the places.

    An option that none of them has is dropped. With `keep`, it stays for the builder to refuse, unless it is a default.
    """
    if not isinstance(chains := search.get("features"), Mapping):
        return search
    features = dict(chains)
    for name, chain in chains.items():
        old, new = at(old_index, "features", name), at(new_index, "features", name)
        if old is None or not isinstance(chain, Mapping):
            continue  # for the builder to judge
        features[name] = dict(chain)
        for kind in CHAIN:
            if isinstance(chain.get(kind), Mapping) and use_of(at(old, kind)) != use_of(at(new, kind)):
                was, now = (_defaults(kind, at(each, kind), registry) for each in (old, new))
                features[name][kind] = {
                    option: value
                    for option, value in chain[kind].items()
                    if option not in was or ((keep or option in now) and value != was[option])
                }
        if new is None and not any(features[name].values()):
            del features[name]
    return {**search, "features": features}


def path_of(key: str, base: Settings, registry: Registry) -> list[str]:
    """`key` is a dotted key of `base`, or an end of one."""
    known = dict.fromkeys(f"index.{name}" for name in ("size", "detail", "keep_descriptors"))
    known |= dict.fromkeys(f"search.{name}" for name in ("min_size", "max_size", "trim", *LISTS))
    kinds = {"fields": "regional_feature", "localizer": "localizer", **LISTS}
    for path, content in (leaves(base.get("index"), "index") | leaves(base.get("search"), "search")).items():
        match path.split("."):
            case ["index", "features", _, kind]:
                pass
            case ["index", "fields" as part, _] | ["search", "localizer" as part]:
                kind = kinds[part]
            case ["search", part, _] if part in LISTS:
                kind = kinds[part]
            case _:
                continue
        known[path] = None
        for option in ("use", *_defaults(kind, content, registry)):
            for_query = kind in CHAIN and is_for_query(option)
            known[f"{path.replace('index', 'search', 1) if for_query else path}.{option}"] = None
    return full_key(key, known)


def _defaults(kind: str, component: Any, registry: Registry) -> dict[str, Any]:
    """Every option, with its default as a file would give it."""
    if not (isinstance(name := use_of(component), str) and (offer := registry.find(kind, name))):
        return {}
    defaults = offer.value.model_construct().model_dump(mode="json", warnings=False)
    return {option: defaults.get(option) for option in offer.value.model_fields}


def nested(path: list[str], value: Any) -> Any:
    return reduce(lambda inner, key: {key: inner}, reversed(path), value)


def _mapping(content: Any) -> Settings:
    """Anything else is for the builder to refuse."""
    return content if isinstance(content, Mapping) else {}
