import os
from pathlib import Path
from typing import Annotated

import typer

from gridsearch_core import InputError
from gridsearch_core.base.whole_files import write_whole

from .indexes import IndexesOption, open_for_reading
from .options import JsonOption, PluginOption, SearchHalfOption, SetOption, WhereOption, path_option, with_settings
from .terminal import print_json, print_line, print_table, progress_bar
from .where import conditions


def groups(
    indexes: IndexesOption,
    motifs: Annotated[
        bool, typer.Option("--motifs", help="Find what recurs in otherwise different pictures, such as a logo.")
    ] = False,
    where: WhereOption = None,
    config: SearchHalfOption = None,
    settings: SetOption = None,
    as_json: JsonOption = False,
    html: Annotated[Path | None, path_option("FILE", "Write a page with the pictures of each group.")] = None,
    csv: Annotated[Path | None, path_option("FILE", "Write a table with a row for each member.")] = None,
    plugins: PluginOption = None,
) -> None:
    """Find the indexed pictures that show the same thing: copies, crops and other views."""
    from gridsearch_core.report.destination import check_output_path, check_page_path
    from gridsearch_core.report.groups import CSV_SIGNATURE, groups_csv, headline, render_groups
    from gridsearch_core.report.wording import CHANGED, box_text, short_name

    pipeline = with_settings(config, settings)
    if html and csv and os.path.realpath(html) == os.path.realpath(csv):
        raise InputError(f"--html and --csv both name {html}: give each its own file.")
    outputs: dict[Path, str] = {}
    with open_for_reading(indexes, plugins) as index, progress_bar() as show:
        for folder in (None, *index.folders):
            if html:
                check_page_path(html, folder)
            if csv:
                check_output_path(csv, "table", CSV_SIGNATURE, folder)
        wanted = conditions(where, index.info().metadata_keys, index) if where else None
        found = index.groups(motifs=motifs, where=wanted, config=pipeline, progress=show)
        if csv:
            outputs[csv] = groups_csv(found)
        if html:
            outputs[html] = render_groups(index, found, motifs, index.pictures(0, 1, where=wanted).total, show)
    write_whole(outputs)

    if as_json:
        print_json({"groups": [group.to_json() for group in found]})
        return
    if found and not outputs:
        members = ((number, member) for number, group in enumerate(found, 1) for member in group.members)
        rows = [[str(number), box_text(member.box), short_name(member.id)] for number, member in members]
        print_table(rows, header=["Motif" if motifs else "Group", "Box", "Picture"], numbers=1)
    print_line(headline(found, motifs), style="bold")
    for name in dict.fromkeys(one.file or one.id for group in found for one in group.members if one.changed):
        print_line(f"{short_name(name)} is out of date: {CHANGED}, so index it again.", style="yellow")
    for written in outputs:
        print_line(f"Wrote {written}")
