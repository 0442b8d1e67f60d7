from .options import PluginOption
from .terminal import print_line, print_table


def plugins(files: PluginOption = None) -> None:
    """List the installed components and presets."""
    from gridsearch_core import list_components

    components = list_components(files or ())
    rows = [[each.kind, each.name, each.origin, each.summary] for each in components if each.kind != "broken"]
    print_table(rows, header=["Kind", "Name", "From", "Summary"])
    for each in components:
        if each.kind == "broken":
            print_line(f"The plugin {each.name} is broken: {each.summary}", style="red", stderr=True)
