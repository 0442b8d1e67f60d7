"""The manual's notebook, run in a real kernel."""

import nbformat
from docs.pages import DOCS
from nbclient import NotebookClient


def test_the_tour_runs_and_draws_its_results(tmp_path, monkeypatch):
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    notebook = nbformat.read(DOCS / "tour.ipynb", 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)

    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    # A drawing that fails is printed as an error, and does not stop the cell.
    assert {output.output_type for cell in cells for output in cell.outputs} == {"execute_result"}
    _, hits, hit, table, preview, comparison, batch, _ = (
        cell.outputs[0].data.get("text/html") for cell in cells if cell.outputs
    )
    assert "Found in 2 pictures." in hits
    assert [drawn.count("<rect") for drawn in (hits, hit, preview)] == [4, 1, 1]
    assert "<th>confidence</th>" in table
    assert 'alt="Match."' in comparison
    assert "Found 2 of 2 objects." in batch
    assert "Cannot show" not in hits + hit + batch
