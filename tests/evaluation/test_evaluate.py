import csv
import json
import runpy
from pathlib import Path

import pytest
from PIL import Image

from gridsearch_core import ConfigError, InputError, check_config
from gridsearch_core.cli import main
from gridsearch_core.demo import write_collection
from gridsearch_core.evaluation import evaluate


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Eight scenes and an empty file; a query for each logo, and one with no features."""
    folder = tmp_path_factory.mktemp("set")
    collection = write_collection(folder, count=8)
    collection.photos.rename(folder / "images")
    (folder / "images" / "empty.jpg").touch()
    Image.new("RGB", (200, 200), "white").save(folder / "blank.png")
    queries = [[name, name, f"logos/{name}.png", "", "", "", ""] for name in collection.logos]
    truth = [
        [name, f"images/{Path(scene).name}", *box, 0]
        for name, boxes in collection.truth.items()
        for scene, box in boxes.items()
    ]
    edges = ["x0", "y0", "x1", "y1"]
    for name, rows in {
        "queries.csv": [["query", "label", "image", *edges], *queries, ["blank", "nothing", "blank.png", *[""] * 4]],
        "truth.csv": [["label", "image", *edges, "junk"], *truth],
    }.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return folder


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("work")


@pytest.fixture(scope="module")
def evaluation(folder, work):
    unverified = check_config("default")
    unverified["search"]["rerankers"] = []
    return evaluate(folder, "default", unverified, "paper", results=work / "out.jsonl", work=work)


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["evaluate", *map(str, arguments)])
    assert stop.value.code == 0
    return capsys.readouterr().out


def test_the_logos_are_found_and_failures_are_listed(evaluation):
    default = evaluation.measurements[0]
    assert (default.figures["top1"], default.figures["answered"], default.figures["false_alarms"]) == (1, 0.75, 0)
    assert default.figures["map"] >= default.figures["box_map"] > 0.7
    assert list(default.run.unanswered) == ["blank"]
    assert [Path(skipped.path).name for skipped in default.skipped] == ["empty.jpg"]
    assert all(0 < default.run.search_seconds[name] < total for name, total in default.run.end_to_end_seconds.items())


def test_pipelines_with_one_index_half_share_an_index(evaluation, work):
    default, unverified, _ = evaluation.measurements
    assert len(list(work.glob("*.idx"))) == 2
    assert default.index_seconds == unverified.index_seconds > 0
    assert default.run.answers != unverified.run.answers
    assert {path.name for path in work.glob("*.jsonl")} == {"out.default.jsonl", "out.config.jsonl", "out.paper.jsonl"}


def test_the_reference_scorer_agrees_on_the_written_results(evaluation, folder, data):
    reference = runpy.run_path(str(data.parent / "bench" / "score.py"))["score"]
    for measurement in evaluation.measurements:
        hits = {line["query"]: line["hits"] for line in map(json.loads, measurement.results.read_text().splitlines())}
        assert measurement.to_json()["figures"] == reference(folder, hits)


def test_json_from_a_kept_index_repeats_the_figures(evaluation, folder, work, tmp_path, capsys):
    printed = json.loads(command(capsys, folder, "--json", "--work", work, "--results", tmp_path / "hits.jsonl"))
    (config,) = printed["configs"]
    assert (printed["pictures"], printed["queries"], config["seconds"]["index"]) == (9, 4, None)
    assert config["figures"] == evaluation.measurements[0].to_json()["figures"]
    assert (tmp_path / "hits.jsonl").read_text() == evaluation.measurements[0].results.read_text()


def test_the_table_has_a_column_for_each_pipeline(evaluation, folder, work, capsys):
    printed = command(capsys, folder, "--config", "paper", "--config", "default", "--config", "paper", "--work", work)
    rows = [line.split() for line in printed.splitlines()]
    default, _, paper = (f"{each.figures['map']:.3f}" for each in evaluation.measurements)
    assert rows[1:3] == [["paper", "default", "paper-2"], ["map", paper, default, paper]]
    assert "default did not answer blank: " in printed
    assert printed.count("empty.jpg") == 1


def test_without_a_work_folder_nothing_is_left_behind(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before = set(folder.rglob("*"))
    assert evaluate(folder, "paper").measurements[0].index_seconds > 0
    assert (set(folder.rglob("*")), list(tmp_path.iterdir())) == (before, [])


@pytest.mark.parametrize(
    ("option", "name", "cause"),
    [
        ("results", "truth.csv", "would overwrite a file of the set"),
        ("results", "images/scene-01.jpg", "would overwrite a file of the set"),
        ("results", "images", "is a folder"),
        ("results", "absent/out.jsonl", "its folder does not exist"),
        ("work", "indexes", "inside the set"),
    ],
)
def test_a_bad_destination_is_refused_before_any_work(folder, option, name, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(folder, progress=pytest.fail, **{option: folder / name})


def test_every_config_is_checked_before_any_work(folder):
    with pytest.raises(ConfigError, match="papre"):
        evaluate(folder, "default", "papre", progress=pytest.fail)
