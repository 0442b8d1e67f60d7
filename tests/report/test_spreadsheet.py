"""An export as a real spreadsheet program reads it. It is skipped without LibreOffice."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from gridsearch_core import Hit
from gridsearch_core.report.export import to_csv

OFFICE = shutil.which("soffice")
NAMES = ["Café Müller, 東京.jpg", 'say "hi"\nagain', "=1+1", "+SUM(1;2)", "@SUM(1)", "-2+3", " =1+1", "a;=1+1"]


def attribute(cell, name):
    return next((value for key, value in cell.attrib.items() if key.endswith("}" + name)), None)


def cells_of(row):
    repeats = ((cell, int(attribute(cell, "number-columns-repeated") or 1)) for cell in row)
    return [cell for cell, count in repeats for _ in range(count)]


@pytest.mark.skipif(not OFFICE, reason="LibreOffice is not installed")
def test_libreoffice_keeps_accents_and_numbers_and_runs_no_formula(tmp_path):
    hits = [Hit(name, -1.5, (1.5, 2, 30, 40), True, 0.875, (96, 64), {"note": name}) for name in NAMES]
    # The last line is not the export's, and shows that a formula would have been run.
    (tmp_path / "hits.csv").write_bytes((to_csv({"=logo": hits}) + "=1+1\r\n").encode())
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    # Commas, semicolons and tabs, and UTF-8. Without its import dialog, LibreOffice 7.4 ignores the byte-order mark.
    command = [OFFICE, profile, "--headless", "--infilter=CSV:44/59/9,34,76", "--convert-to", "fods", "hits.csv"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120, capture_output=True)
    head, *rows, control = map(cells_of, ElementTree.parse(tmp_path / "hits.fods").iterfind(".//{*}table-row"))
    assert attribute(control[0], "formula") and not any(attribute(cell, "formula") for row in rows for cell in row)
    columns = ["".join(cell.itertext()).strip() for cell in head]
    assert columns[0] == "query" and len(rows) == len(NAMES)
    assert "".join(rows[0][columns.index("id")].itertext()).strip() == NAMES[0]
    numbers = {"confidence": "0.875", "score": "-1.5", "x0": "1.5", "width": "96"}
    for row in rows:
        assert {name: attribute(row[columns.index(name)], "value") for name in numbers} == numbers
