import json
import shutil

import pytest
import yaml

from gridsearch_core import Index


def test_index_reports_what_it_did(gridsearch, photos, scenes):
    (photos / "empty.jpg").touch()
    run = gridsearch("index", "photos", "--index", "a.idx")
    skipped, summary = run.out.splitlines()
    assert skipped == "Skipped photos/empty.jpg: the file is empty."
    assert summary == "2 added, 0 replaced, 0 unchanged, 1 skipped. a.idx holds 2 pictures."
    assert (run.code, run.err) == (0, "")

    shutil.copy(scenes.photos / "scene-02.jpg", photos / "scene-04.jpg")
    run = gridsearch("index", "photos", "--index", "a.idx")
    assert run.out.splitlines()[-1] == "0 added, 1 replaced, 1 unchanged, 1 skipped. a.idx holds 2 pictures."


def test_index_draws_its_progress_on_stderr(gridsearch, photos, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    run = gridsearch("index", "photos", "--index", "a.idx")
    assert "━" in run.err
    assert "━" not in run.out


@pytest.mark.parametrize(
    ("arguments", "named"), [(["photos", "fotos"], "fotos"), (["photos", "--config", "papr"], "papr")]
)
def test_a_typing_mistake_leaves_no_index(gridsearch, photos, tmp_path, arguments, named):
    assert named in gridsearch("index", *arguments, "--index", "a.idx").refusal
    assert not (tmp_path / "a.idx").exists()


def test_index_fails_when_it_reads_no_picture(gridsearch, tmp_path):
    (tmp_path / "bare").mkdir()
    assert gridsearch("index", "bare", "--index", "a.idx").refusal == "Found no readable picture or video in bare."


def test_index_leaves_a_folder_that_is_not_an_index(gridsearch, photos):
    assert "photos" in gridsearch("index", "photos", "--index", "photos").refusal
    assert sorted(path.name for path in photos.iterdir()) == ["scene-01.jpg", "scene-04.jpg"]


def test_remove(gridsearch, photos):
    gridsearch("index", "photos", "--index", "a.idx")
    assert "other.jpg" in gridsearch("remove", "photos/scene-01.jpg", "other.jpg", "--index", "a.idx").refusal
    run = gridsearch("remove", "photos/scene-01.jpg", "--index", "a.idx")
    assert run == (0, "Removed 1 picture. a.idx holds 1 picture.\n", "")
    with Index.open("a.idx") as index:
        assert index.ids() == [str(photos / "scene-04.jpg")]
    assert (photos / "scene-01.jpg").exists()


def test_info(gridsearch, scenes_index):
    with Index.open(scenes_index) as index:
        facts = index.info()
    printed = json.loads(gridsearch("info", "--index", scenes_index, "--json").out)
    assert (printed["pictures"], printed["features"], printed["config"]) == (6, facts.features, facts.config)

    table = gridsearch("info", "--index", scenes_index).out
    assert ["Pictures", "6"] in [line.split() for line in table.splitlines()]
    assert yaml.safe_load(table.partition("\nPipeline\n")[2]) == facts.config
