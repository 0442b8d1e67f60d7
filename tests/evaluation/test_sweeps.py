import json
from pathlib import Path

import pytest
from toys import PIPELINE, PLUGINS, with_words, write_files

from gridsearch_core import InputError
from gridsearch_core.evaluation import evaluate


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "set"
    write_files(folder, {"images/a.png": with_words(1), "images/b.png": with_words(1, 1), "q.png": with_words(1, 2)})
    (folder / "queries.csv").write_text("query,label,image,x0,y0,x1,y1\nq,q,q.png,,,,\n")
    (folder / "truth.csv").write_text("label,image,x0,y0,x1,y1,junk\nq,images/b.png,,,,,0\n")
    return folder


def test_a_sweep_measures_every_combination_and_shares_indexes(folder, tmp_path):
    sweep, work = {"cell": [8, 16], "rerankers": [[], ["worst_first"]]}, tmp_path / "work"
    found = evaluate(folder, PIPELINE, sweep=sweep, work=work, results=tmp_path / "r.jsonl", plugins=PLUGINS)
    assert [(each.settings["cell"], each.figures["map"]) for each in found.measurements] == [
        (cell, value) for cell in (8, 16) for value in (1, 0.5)
    ]
    assert found.measurements[2].name == "config cell=16 rerankers=[]"
    assert (len(list(work.iterdir())), len(list(tmp_path.glob("r.*.jsonl")))) == (2, 4)


def test_the_command_labels_each_row_by_its_values(gridsearch, folder):
    Path("toy.yaml").write_text(json.dumps(PIPELINE))
    given = ("--config", "toy.yaml", "--plugin", PLUGINS[0].__file__, "--set", "rerankers=[], [worst_first]")
    rows = [row.split()[:3] for row in gridsearch("evaluate", folder, *given).out.splitlines()]
    assert rows[2:4] == [["toy", "[]", "1.000"], ["toy", '["worst_first"]', "0.500"]]


@pytest.mark.parametrize("values", [[], 5, "50", range(1, 2000)])
def test_a_sweep_needs_a_list_of_values(folder, values):
    with pytest.raises(InputError, match="sweep"):
        evaluate(folder, sweep={"verification.top": values})


@pytest.mark.parametrize("text", ["my notes", '{"query": "select 1", "rows": 3}\n'])
def test_results_replace_only_earlier_results(folder, tmp_path, text):
    for _ in range(2):
        evaluate(folder, PIPELINE, results=tmp_path / "r.jsonl", plugins=PLUGINS)
    (mine := tmp_path / "mine.jsonl").write_text(text)
    with pytest.raises(InputError, match="does not hold earlier results"):
        evaluate(folder, PIPELINE, results=mine, plugins=PLUGINS)
    assert mine.read_text() == text
