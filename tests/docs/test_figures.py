"""Figures that appear outside the performance page follow from its tables."""

import re
import runpy

import pytest
from docs.pages import DOCS, ROOT, prose

CAPACITY = runpy.run_path(str(ROOT / "benchmarks/capacity.py"))
PERFORMANCE = prose(DOCS / "reference/performance.md")


def test_the_capacity_table_is_what_its_script_prints():
    (table,) = re.findall(r"(?:^\|.*\n)+", prose(DOCS / "reference/capacity.md"), re.MULTILINE)
    assert table.strip() == CAPACITY["estimates"](PERFORMANCE)


def cells_after(start, page):
    return re.search(rf"{re.escape(start)} \| (.*) \|$", page, re.MULTILINE)[1].split(" | ")


@pytest.mark.parametrize("preset", ["`thorough`", "`learned`", "`default`", "`fast`"])
def test_the_readme_repeats_the_performance_page(preset):
    accuracy, box, recall, speed = cells_after(f"| {preset}", prose(ROOT / "README.md"))
    logos = PERFORMANCE.partition("## Accuracy")[2].partition("| `artwork` |")[0]
    measured = cells_after(f"| {preset}", logos)
    assert [accuracy, box, recall] == [*measured[:2], f"{float(measured[4]):.0%}"]
    (ratio,) = re.findall(rf"^\| {preset}[^|]* \| [\d,]+ \| ([\d.]+) \|", PERFORMANCE.partition("## Speed")[2], re.M)
    assert speed == ratio
