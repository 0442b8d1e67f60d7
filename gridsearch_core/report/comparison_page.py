"""The page of a comparison."""

from importlib.resources import files
from pathlib import Path

from gridsearch_core import Comparison, Overlay

from .markup import data_url, document, escaped
from .wording import box_text

_MOST_OUTLINED = 20
_SLIDER = """
const overlay = document.getElementById("overlay"), slider = overlay.querySelector("input");
slider.addEventListener("input", () => overlay.style.setProperty("--split", `${slider.value}%`));
"""


def render_comparison(comparison: Comparison, a: Path, b: Path) -> str:
    rows = "".join(f"<tr><th>{name}</th><td>{value}</td></tr>" for name, value in comparison_facts(comparison))
    overlay = comparison.overlay()
    return document(
        title=f"{a.name} and {b.name}",
        heading=comparison.verdict,
        summary=f"Looked for <bdi>{escaped(str(a))}</bdi> in <bdi>{escaped(str(b))}</bdi>.",
        main=f"""{_overlay_section(overlay) if overlay else ""}<section id="comparison">
<img src="{data_url(comparison.picture(), quality=92)}" alt="The two pictures side by side">
<table>{rows}</table>
</section>""",
        script=_SLIDER if overlay else "",
    )


def _overlay_section(overlay: Overlay) -> str:
    left, top, right, bottom = overlay.box
    width, height, count = right - left, bottom - top, len(overlay.changes)
    outlines = "".join(
        f'<div class="change" style="left:{(x0 - left) / width:.2%};top:{(y0 - top) / height:.2%};'
        f'width:{(x1 - x0) / width:.2%};height:{(y1 - y0) / height:.2%}"></div>'
        for x0, y0, x1, y1 in overlay.changes[:_MOST_OUTLINED]
    )
    places = {0: "No place differs", 1: "One place differs"}.get(count, f"{count:,} places differ")
    return f"""<style>{files(__package__).joinpath("overlay.css").read_text(encoding="utf-8")}</style>
<section id="overlay" style="--aspect:{width / height:.4f}">
<div>
<h2>Overlay</h2>
<p>Drag the line. On its left is the first picture, fitted to the second.</p>
<div class="layers">
<img src="{data_url(overlay.base, quality=92)}" alt="The second picture">
<img src="{data_url(overlay.warped, quality=92)}" alt="The first picture, laid over the second">
<input type="range" step="0.5" autocomplete="off" aria-label="How much of the first picture is shown">
<div class="handle"></div>
</div>
</div>
<div>
<h2>Differences</h2>
<p>{places} clearly, apart from size, sharpness and exposure.</p>
<div class="layers"><img src="{data_url(overlay.differences, quality=92)}" alt="The differences in red">{outlines}</div>
</div>
</section>
"""


def comparison_facts(comparison: Comparison) -> list[list[str]]:
    """Rows of a name and a value. The transform takes three, in columns that line up."""
    rows = [["Confidence", f"{comparison.confidence:.2f}"]]
    if comparison.box is not None:
        rows += [["Box", box_text(comparison.box)], ["Matched points", f"{len(comparison.pairs):,}"]]
    if comparison.transform is not None:
        for name, (x, y, shift) in zip(("Transform", "", ""), comparison.transform, strict=True):
            rows.append([name, f"{x:z7.4f} {y:z8.4f} {shift:z9.2f}"])
    return rows
