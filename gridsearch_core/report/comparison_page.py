"""The page of a comparison."""

from pathlib import Path

from gridsearch_core import Comparison

from .markup import data_url, document, escaped
from .wording import comparison_facts, comparison_verdict


def render_comparison(comparison: Comparison, a: Path, b: Path) -> str:
    rows = "".join(f"<tr><th>{name}</th><td>{value}</td></tr>" for name, value in comparison_facts(comparison))
    return document(
        title=f"{a.name} and {b.name}",
        heading=comparison_verdict(comparison),
        summary=f"Looked for <bdi>{escaped(str(a))}</bdi> in <bdi>{escaped(str(b))}</bdi>.",
        main=f"""<section id="comparison">
<img src="{data_url(comparison.picture(), quality=92)}" alt="The two pictures side by side">
<table>{rows}</table>
</section>""",
    )
