from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gridsearch_core.report.wording import short_name

from .options import JsonOption, PluginOption, parse_settings, path_option
from .terminal import print_json, print_line, print_table, progress_bar

if TYPE_CHECKING:
    from gridsearch_core.evaluation import Evaluation

_TIMES = (
    ("indexing, s", "index", 1),
    ("median search, ms", "search", 1000),
    ("median end to end, ms", "end_to_end", 1000),
)


def evaluate(
    folder: Annotated[
        Path, typer.Argument(metavar="SET_FOLDER", readable=False, help="Pictures, queries and the right answers.")
    ],
    configs: Annotated[
        list[str] | None,
        typer.Option(
            "--config", metavar="PRESET_OR_YAML", help="A pipeline. Repeat to compare.", show_default="default"
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE,...", help="Try each value, such as verification.top=50,500. May be repeated."
        ),
    ] = None,
    results: Annotated[
        Path | None, path_option("OUT.jsonl", "Write the hits; OUT.NAME.jsonl for several pipelines.")
    ] = None,
    as_json: JsonOption = False,
    work: Annotated[Path | None, path_option("FOLDER", "Keep the indexes here, and reuse them.")] = None,
    plugins: PluginOption = None,
) -> None:
    """Measure the accuracy and speed of pipelines on a set with known answers."""
    from gridsearch_core import evaluation

    sweep: dict[str, list[Any]] = {}
    for key, values in parse_settings(settings or [], "[{}]"):
        sweep.setdefault(key, []).extend(values)
    with progress_bar() as show:
        outcome = evaluation.evaluate(
            folder, *configs or [], sweep=sweep, results=results, work=work, plugins=plugins or (), progress=show
        )
    if as_json:
        print_json(outcome.to_json())
    else:
        _print_figures(outcome)
        _print_remarks(outcome)


def _print_figures(outcome: "Evaluation") -> None:
    from gridsearch_core.evaluation.comparison import label
    from gridsearch_core.evaluation.metrics import FIGURES

    dataset, columns = outcome.dataset, [measurement.to_json() for measurement in outcome.measurements]
    rows = [[name, *(_cell(column["figures"].get(name), digits=3) for column in columns)] for name in FIGURES]
    rows += [
        [title, *(_cell(column["seconds"][key], digits=1, scale=scale) for column in columns)]
        for title, key, scale in _TIMES
    ]
    print_line(f"{dataset.folder.name}: pictures {len(dataset.images):,}, queries {len(dataset.queries):,}")
    if not (keys := list(columns[0]["settings"])):
        print_table(rows, header=["", *(column["name"] for column in columns)])
        return
    # A sweep can be long, so it runs down the page.
    _, *figures = zip(*rows, strict=True)
    titles = [*FIGURES, "index, s", "search, ms", "total, ms"]
    labels = [
        [column["name"].partition(f" {keys[0]}=")[0], *map(label, column["settings"].values())] for column in columns
    ]
    table = [["", *keys, *titles], *([*own, *row] for own, row in zip(labels, figures, strict=True))]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:  # as lines, which a narrow terminal wraps, where it would cut a table's figures short
        print_line("  ".join(map(str.ljust, row, widths)).rstrip())


def _cell(value: float | None, *, digits: int, scale: int = 1) -> str:
    return "-" if value is None else f"{value * scale:.{digits}f}"


def _print_remarks(outcome: "Evaluation") -> None:
    warnings = list(outcome.dataset.notes)
    for each in outcome.measurements:
        warnings += [f"Skipped {short_name(skipped.path)}: {skipped.reason}." for skipped in each.skipped]
        warnings += [f"{each.name} did not answer {query}: {why}" for query, why in each.run.unanswered.items()]
    for warning in dict.fromkeys(warnings):
        print_line(warning, style="yellow")
    for each in outcome.measurements:
        if each.index_seconds is None:
            print_line(f"{each.name} reused a kept index.")
        if each.results:
            print_line(f"Wrote {each.results}")
