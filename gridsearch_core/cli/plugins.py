import inspect
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gridsearch_core import InputError

from .options import PluginOption
from .terminal import print_line, print_table

if TYPE_CHECKING:
    from gridsearch_core.pipeline.registry import Offer


def plugins(
    name: Annotated[str | None, typer.Argument(help="Show this component's options, or this preset's YAML.")] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print a JSON Schema of pipelines, for editors.")] = False,
    files: PluginOption = None,
) -> None:
    """List the components and presets, or show one."""
    from gridsearch_core.pipeline.registry import Registry
    from gridsearch_core.pipeline.schema import pipeline_schema

    if name is None and not schema:
        _list(files or [])
        return
    if name is not None and schema:
        raise InputError("--schema describes whole pipelines, so it takes no name.")
    registry = Registry(files or ())
    if name is None:
        print(json.dumps(pipeline_schema(registry), indent=2))
        return
    if not (offers := [offer for offer in registry.in_order() if offer.answers_to(name)]):
        raise InputError(
            f"There is no component or preset '{name}': 'gridsearch plugins' lists them{registry.failures()}."
        )
    for number, offer in enumerate(offers):
        if number:
            print_line()
        _show(offer)


def _list(files: list[Path]) -> None:
    from gridsearch_core import list_components

    components = list_components(files)
    rows = [[each.kind, each.name, each.origin, each.summary] for each in components if each.kind != "broken"]
    print_table(rows, header=["Kind", "Name", "From", "Summary"])
    for each in components:
        if each.kind == "broken":
            print_line(f"The plugin {each.name} is broken: {each.summary}", style="red", stderr=True)


def _show(offer: "Offer") -> None:
    from gridsearch_core.pipeline.schema import options_of
    from gridsearch_core.pipeline.stages import Stage

    title = f"{offer.name}: {offer.kind.replace('_', ' ')} from {offer.origin}"
    if offer.kind == "preset":
        # The title is a comment, so that the output is a pipeline to start from.
        for line in (f"# {title}", *offer.value.read_text("utf-8").splitlines()):
            print_line(line)
        return
    print_line(title, style="bold")
    for line in inspect.cleandoc(offer.value.__doc__ or "").splitlines():
        print_line(line)
    options = options_of(offer.value)
    # The words can rest on the options, so there are none to show if one that matters has no default.
    if all(option.name in ("field", "features") for option in options if option.required):
        stage = Stage(offer.kind, offer.name, offer.value.model_construct(field="", features=""))
        for label, words in (("Needs", stage.words("needs")), ("Provides", stage.words("provides"))):
            print_line(f"{label}: {', '.join(sorted(words)) or 'nothing'}")
    print_line()
    rows = [[o.name, o.type, "required" if o.required else json.dumps(o.default), o.meaning] for o in options]
    if rows:
        print_table(rows, header=["Option", "Type", "Default", "Meaning"])
    else:
        print_line("It has no options.")
