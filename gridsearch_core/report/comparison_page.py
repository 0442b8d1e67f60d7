"""The page of a comparison."""

from pathlib import Path

from gridsearch_core import Comparison

from .markup import data_url, document, escaped
from .wording import box_text


def render_comparison(comparison: Comparison, a: Path, b: Path) -> str:
    rows = "".join(f"<tr><th>{name}</th><td>{value}</td></tr>" for name, value in comparison_facts(comparison))
    return document(
        title=f"{a.name} and {b.name}",
        heading=comparison.verdict,
        summary=f"Looked for <bdi>{escaped(str(a))}</bdi> in <bdi>{escaped(str(b))}</bdi>.",
        main=f"""<section id="comparison">
<img src="{data_url(comparison.picture(), quality=92)}" alt="The two pictures side by side">
<table>{rows}</table>
</section>""",
    )


def comparison_facts(comparison: Comparison) -> list[list[str]]:
    """Rows of a name and a value. The transform takes three, in columns that line up."""
    rows = [["Confidence", f"{comparison.confidence:.2f}"]]
    if comparison.box is not None:
        rows += [["Box", box_text(comparison.box)], ["Matched points", f"{len(comparison.pairs):,}"]]
    if comparison.transform is not None:
        for name, (x, y, shift) in zip(("Transform", "", ""), comparison.transform, strict=True):
            rows.append([name, f"{x:z7.4f} {y:z8.4f} {shift:z9.2f}"])
    return rows
