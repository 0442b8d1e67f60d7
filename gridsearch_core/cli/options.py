"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gridsearch_core.base.arguments import ConfigSource
from gridsearch_core.base.errors import ConfigError
from gridsearch_core.base.spelling import on_disk


def _as_on_disk(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_as_on_disk, value))
    return on_disk(value) if isinstance(value, Path) else value


# Typer's own check of a path ends in a usage error, where the engine's names the cause.
def path_argument(help: str) -> Any:
    return typer.Argument(readable=False, callback=_as_on_disk, help=help)


def path_option(metavar: str, help: str, **options: Any) -> Any:
    return typer.Option(metavar=metavar, readable=False, callback=_as_on_disk, help=help, **options)


IndexOption = Annotated[Path, typer.Option("--index", metavar="FOLDER", readable=False, help="The index's folder.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
MirrorOption = Annotated[bool, typer.Option("--mirror", help="Also find the object's mirror image.")]
PluginOption = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", readable=False, help="Run this .py file as a plugin. May be repeated."),
]
PipelineOption = Annotated[
    str | None, typer.Option(metavar="PRESET_OR_YAML", help="The pipeline.", show_default="default")
]
SearchHalfOption = Annotated[
    str | None, typer.Option(metavar="PRESET_OR_YAML", help="Use this pipeline's search half.")
]
WhereOption = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="A filter, also with != < <= > >= or ^= for =. May be repeated."),
]
SourcesArgument = Annotated[
    list[str], typer.Argument(help="Pictures, videos, documents and archives; folders of them; or URLs.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change one setting, such as verification.top=500. May be repeated."
    ),
]


def with_settings(config: str | None, texts: list[str] | None) -> ConfigSource | None:
    """`--config` as changed by `--set`. With no `--config`, they change the index's own pipeline or the default."""
    if not texts:
        return config
    settings = {}
    for key, value in parse_settings(texts):
        if key in settings:
            raise ConfigError(f"--set gives {key} twice.")
        settings[key] = value
    return {"extends": config, "set": settings}


def parse_settings(texts: list[str], form: str = "{}") -> list[tuple[str, Any]]:
    """Each value is read as YAML, once it has been put into `form`."""
    from gridsearch_core.input.yaml_files import parse_value

    settings = []
    for text in texts:
        key, _, value = (part.strip() for part in text.partition("="))
        if not (key and value):
            raise ConfigError(f"--set takes KEY=VALUE, such as verification.top=500, and not '{text}'.")
        settings.append((key, parse_value(form.format(value), f"What --set gives {key}, '{value}',")))
    return settings
