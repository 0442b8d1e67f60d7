"""The pipeline that a preset, a file or a mapping asks for, alone or on top of an index's own."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ..base.arguments import ConfigSource
from ..base.errors import ConfigError, PluginError
from ..store.manifest import Manifest
from .builder import build_pipeline
from .config_files import carried_over, load_source, override
from .registry import Registry
from .stages import Pipeline


def load_pipeline(source: ConfigSource, registry: Registry) -> Pipeline:
    settings, name = load_source(source, registry)
    return build_pipeline(settings, registry, name)


def swap_search(stored: Mapping[str, Any], source: ConfigSource, registry: Registry) -> Pipeline:
    """The stored index half, with the search half of `source`.

    A source without an index half overrides a part of the stored search half.
    """
    settings, name = load_source(source, registry)
    if "index" in settings:
        theirs = build_pipeline(settings, registry, name).settings()
        settings = {
            "index": stored["index"],
            "search": carried_over(theirs["search"], theirs["index"], stored["index"]),
        }
    else:
        settings = override(stored, settings)
    return build_pipeline(settings, registry, name)


def pipeline_of(manifest: Manifest, registry: Registry, source: str) -> Pipeline:
    """An index's own. One that a preset made has that preset's present search half, if it fits."""
    if manifest.preset and registry.find("preset", manifest.preset):
        with suppress(ConfigError, PluginError):
            return swap_search(manifest.config, manifest.preset, registry)
    return build_pipeline(manifest.config, registry, source)


def check_config(config: ConfigSource, plugins: Iterable[object] = ()) -> dict[str, Any]:
    """Validate a pipeline, and return it with every default written out."""
    return load_pipeline(config, Registry(plugins)).settings()


def differences(stored: object, wanted: object, key: str) -> Iterator[str]:
    if isinstance(stored, Mapping) and isinstance(wanted, Mapping):
        for name in {**stored, **wanted}:
            yield from differences(stored.get(name), wanted.get(name), f"{key}.{name}")
    elif stored != wanted:
        yield f"{key} is {stored}, not {wanted}"
