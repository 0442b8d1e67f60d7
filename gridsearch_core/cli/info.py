from dataclasses import asdict

import yaml
from rich.filesize import decimal

from .indexes import IndexesOption, open_for_reading
from .options import JsonOption, PluginOption
from .terminal import print_json, print_line, print_table


def info(indexes: IndexesOption, as_json: JsonOption = False, plugins: PluginOption = None) -> None:
    """Show an index's size and pipeline."""

    with open_for_reading(indexes, plugins) as index:
        facts = index.info()
    if as_json:
        print_json(asdict(facts))
        return

    relearned = ", relearned as the collection grows" if facts.provisional else ""
    relearned += ", outgrown: 'gridsearch retrain' would make searches faster" if facts.outgrown else ""
    print_table(
        [
            ["Index", facts.path],
            ["Format version", str(facts.format_version)],
            ["Pictures", f"{facts.pictures - facts.frames:,}"],
            *([["Videos", f"{facts.videos:,}"], ["Video frames", f"{facts.frames:,}"]] if facts.videos else []),
            ["Features", f"{facts.features:,}"],
            ["Segments", f"{facts.segments:,}"],
            ["Postings and points", decimal(facts.index_bytes)],
            ["Vocabulary", decimal(facts.vocabulary_bytes) + relearned],
            ["Pixels and descriptors", decimal(facts.kept_bytes)],
            ["Metadata keys", ", ".join(facts.metadata_keys) or "none"],
        ]
    )
    print_line()
    print_line("Pipeline", style="bold")
    for line in yaml.safe_dump(dict(facts.config), sort_keys=False, default_flow_style=None).splitlines():
        print_line(line)
