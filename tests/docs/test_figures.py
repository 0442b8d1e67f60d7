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


@pytest.mark.parametrize("preset", ["`learned`", "`default`", "`fast`"])
def test_the_readme_repeats_the_performance_page(preset):
    accuracy, box, speed = re.search(rf"^\| {preset} \| (.*) \|$", prose(ROOT / "README.md"), re.M)[1].split(" | ")
    logos = PERFORMANCE.partition("| `logos` | `learned` |")[2].partition("| `landmarks` |")[0]
    assert f"| {preset} | {accuracy} | {box} |" in "| `learned` |" + logos
    assert float(speed) == CAPACITY["figure"](PERFORMANCE, preset, "Median ms")
