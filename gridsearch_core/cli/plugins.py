import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gridsearch_core import InputError

from .options import PluginOption
from .terminal import print_line, print_table

if TYPE_CHECKING:
    from gridsearch_core import ComponentDetails


def plugins(
    name: Annotated[str | None, typer.Argument(help="Show this component's options, or this preset's YAML.")] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print a JSON Schema of pipelines, for editors.")] = False,
    files: PluginOption = None,
) -> None:
    """List the components and presets, or show one."""
    from gridsearch_core import component_details, pipeline_schema

    if name is not None and schema:
        raise InputError("--schema describes whole pipelines, so it takes no name.")
    if schema:
        print(json.dumps(pipeline_schema(files or ()), indent=2))
    elif name is None:
        _list(files or [])
    else:
        for number, details in enumerate(component_details(name, files or ())):
            if number:
                print_line()
            _show(details)


def _list(files: list[Path]) -> None:
    from gridsearch_core import list_components

    components = list_components(files)
    rows = [[each.kind, each.name, each.origin, each.summary] for each in components if each.kind != "broken"]
    print_table(rows, header=["Kind", "Name", "From", "Summary"])
    for each in components:
        if each.kind == "broken":
            print_line(f"The plugin {each.name} is broken: {each.summary}", style="red", stderr=True)


def _show(details: "ComponentDetails") -> None:
    title = f"{details.name}: {details.kind.replace('_', ' ')} from {details.origin}"
    if details.kind == "preset":
        # The title is a comment, so that the output is a pipeline to start from.
        for line in (f"# {title}", *details.text.splitlines()):
            print_line(line)
        return
    print_line(title, style="bold")
    for line in details.text.splitlines():
        print_line(line)
    for label, words in details.words.items():
        print_line(f"{label.capitalize()}: {', '.join(words) or 'nothing'}")
    print_line()
    rows = [[o.name, o.type, "required" if o.required else json.dumps(o.default), o.meaning] for o in details.options]
    if rows:
        print_table(rows, header=["Option", "Type", "Default", "Meaning"])
    else:
        print_line("It has no options.")
