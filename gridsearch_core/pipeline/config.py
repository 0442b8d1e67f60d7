"""The pipeline that a preset, a file or a mapping asks for, alone or on top of an index's own."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from typing import Any

from ..base.arguments import ConfigSource
from ..base.errors import ConfigError, PluginError
from ..store.format_1 import RENAMED_PRESETS
from ..store.manifest import Manifest
from .builder import build_pipeline
from .changes import CHAIN, Settings, carried_over, override
from .config_files import Config, load_source, meanings_for
from .keys import at, leaves, short_name
from .registry import Registry
from .resolution import USUAL_SIDE
from .stages import Pipeline, Stage, is_for_query


def load_pipeline(source: ConfigSource, registry: Registry) -> Pipeline:
    try:
        return _built(load_source(source, registry), registry)
    except ConfigError as error:
        for name, first in RENAMED_PRESETS.items():
            try:
                _built(load_source(source, registry, meanings={name: first}), registry)
            except (ConfigError, PluginError):
                continue
            remedy = f"This was written for the former preset '{name}': write '{first}' in its place."
            raise ConfigError(f"{error} {remedy}") from None
        raise


def swap_search(stored: Settings, source: ConfigSource, registry: Registry) -> Pipeline:
    """The stored index half, with the search half of `source`.

    A source without an index half changes a part of the stored search half. A preset's index half only says what it
    was made for, but whatever else is written under `index` must be true of the stored one.
    """
    config = load_source(source, registry, stored)
    pipeline = _built(config, registry)
    own = (layer.content.get("index", {}) for layer in config.layers if not layer.preset)
    written = reduce(override, own, {}) | {
        "keep_descriptors": stored["index"]["keep_descriptors"]
    }  # no search reads it
    if written.get("size"):
        written["detail"] = None
    if unmet := _unmet(_as_stored(written, stored["index"]), stored["index"], "index"):
        raise ConfigError(
            f"In {config.name}: a search cannot change what is stored, and here {unmet[0]}. "
            "Leave that out, or build a new index."
        )
    try:
        return _searching(stored, config, registry, keep=True) if config.stands_alone else pipeline
    except ConfigError as error:
        makers = [layer.preset for layer in config.layers if layer.preset and "index" in layer.content]
        if not makers or pipeline.fields.keys() <= stored["index"]["fields"].keys():
            raise
        remedy = f"It is for an index of today's preset '{makers[-1]}': index the pictures with that into a new folder."
        raise ConfigError(f"{error} {remedy}") from None


def check_same_pipeline(stored: Settings, source: ConfigSource, registry: Registry, index: str) -> None:
    """Raises ConfigError if `source` asks for something that the existing index does not have."""
    config = load_source(source, registry, stored)
    wanted = _as_stored(_built(config, registry).settings()["index"], stored["index"])
    if difference := next(differences(stored["index"], wanted, "index"), None):
        raise ConfigError(f"The index {index} was built with another pipeline ({difference}): choose a new folder.")
    # A preset may have changed since the index was made from it. One that only searches is asked for its search half.
    presets = [
        each for each in config.layers if each.preset and (each is not config.layers[-1] or "index" in each.content)
    ]
    inherited = {text for each in presets for text in _unmet(each.content.get("search"), stored["search"], "search")}
    for difference in _unmet(config.settings["search"], stored["search"], "search"):
        if difference not in inherited:
            raise ConfigError(
                f"The index {index} keeps the search half that it was made with ({difference}): "
                "give this pipeline to each search instead."
            )


def pipeline_of(manifest: Manifest, registry: Registry, source: str) -> Pipeline:
    """An index's own. One that a preset made has that preset's present search half, if it fits."""
    if manifest.preset and registry.find("preset", manifest.preset):
        with suppress(ConfigError, PluginError):
            config = load_source(manifest.preset, registry, meanings=meanings_for(manifest.config, registry))
            return _searching(manifest.config, config, registry, keep=False)
    return build_pipeline(manifest.config, registry, source)


def check_config(config: ConfigSource, plugins: Iterable[object] = ()) -> dict[str, Any]:
    """Validate a pipeline, and return it with every default written out. One with no index half changes `default`."""
    return load_pipeline(config, Registry(plugins)).settings()


def _built(config: Config, registry: Registry) -> Pipeline:
    """Refuses an option that the user wrote and that nothing reads. A preset's may be made idle by a change."""
    pipeline = build_pipeline(config.settings, registry, config.name)
    stored = {stage.component.features for stage in pipeline.fields.values()}
    for number, layer in enumerate(config.layers):
        if layer.preset:
            continue
        has_last_fields = not any(at(later.content, "index", "fields") for later in config.layers[number + 1 :])
        written = leaves(layer.content.get("index"), "index") | leaves(layer.content.get("search"), "search")
        for key, stage in _by_key(pipeline).items():
            options = type(stage.component).model_fields
            own = {option for option in options if f"{key}.{option}" in written}
            if options and own >= {option for option in options if not (stage.kind in CHAIN and is_for_query(option))}:
                continue  # written out in full, as by `check_config`
            with stage.running() as component:
                unused = dict(component.unused_options())
            for option in sorted(own & unused.keys()):
                if getattr(stage.component, option) != options[option].default:
                    problem = f"it has no effect with this '{unused[option]}', so leave out one of the two"
                    raise ConfigError(f"In {config.name}, at {key}.{option}: {problem}.")
            is_written = stage.kind in CHAIN and (own or key in written)
            if is_written and has_last_fields and (name := key.split(".")[2]) not in stored:
                problem = f"no field stores these features; give one 'features: {name}'"
                raise ConfigError(f"In {config.name}, at index.features.{name}: {problem}.")
    return pipeline


def _by_key(pipeline: Pipeline) -> dict[str, Stage[Any]]:
    chains = pipeline.features.items()
    return {
        **{f"index.features.{name}.{stage.kind}": stage for name, chain in chains for stage in chain.stages()},
        **{f"index.fields.{name}": stage for name, stage in pipeline.fields.items()},
        **{f"search.{each.kind}s.{short_name(each.name)}": each for each in (*pipeline.scorers, *pipeline.rerankers)},
        "search.localizer": pipeline.localizer,
    }


def _searching(stored: Settings, config: Config, registry: Registry, keep: bool) -> Pipeline:
    search = carried_over(config.settings["search"], config.settings["index"], stored["index"], registry, keep)
    return build_pipeline({"index": stored["index"], "search": search}, registry, config.name)


def _as_stored(index: Settings, stored: Settings) -> Settings:
    """With the usual resolution spelt as in `stored`, since to an earlier release it meant a fixed size."""
    if stored["size"] == USUAL_SIDE and index.get("size") is None and index.get("detail") in (None, 1):
        return {**index, "size": USUAL_SIDE, "detail": None}
    return index


def _unmet(written: Any, stored: Settings, half: str) -> list[str]:
    """Where `stored`, which has every default written out, is not as `written` says."""
    have = leaves(stored, half)
    return [
        f"{key} is {have.get(key)}, not {value}"
        for key, value in leaves(written, half).items()
        if value != have.get(key) and (value is not None or not key.endswith(".detail"))
    ]


def differences(stored: object, wanted: object, key: str) -> Iterator[str]:
    if isinstance(stored, Mapping) and isinstance(wanted, Mapping):
        for name in {**stored, **wanted}:
            yield from differences(stored.get(name), wanted.get(name), f"{key}.{name}")
    elif stored != wanted:
        yield f"{key} is {stored}, not {wanted}"
