import subprocess
import sys
from importlib.metadata import version

import pytest

from gridsearch_core import ComponentInfo


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "gridsearch_core.cli", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "cv2", "numba"}
    for name in ("demo", "index", "search", "compare", "info", "remove", "evaluate", "plugins"):
        assert name in run.stdout


def test_version(gridsearch):
    assert gridsearch("--version") == (0, f"gridsearch {version('gridsearch-visual')}\n", "")


@pytest.mark.parametrize("command", [["info"], ["remove", "a.jpg"], ["search", "a.jpg"]])
def test_a_missing_index_is_named_and_not_created(gridsearch, tmp_path, command):
    assert "absent.idx" in gridsearch(*command, "--index", "absent.idx").refusal
    assert not any(tmp_path.iterdir())


def test_an_operating_system_error_is_one_sentence(gridsearch, tmp_path):
    (tmp_path / "file").touch()
    assert gridsearch("demo", "--out", "file/demo").refusal == "Cannot use file/demo: Not a directory."


def test_an_error_shows_markup_and_control_characters_as_text(gridsearch):
    refusal = gridsearch("index", "[red]:cat:\x1b[2J\n", "--index", "a.idx").refusal
    assert refusal == r"There is no file or folder [red]:cat:\x1b[2J\n."


def test_plugins_lists_every_kind(gridsearch):
    run = gridsearch("plugins")
    rows = [line.split()[:2] for line in run.out.splitlines()[1:]]
    kinds = {"extractor", "quantizer", "regional_feature", "scorer", "localizer", "reranker", "source", "preset"}
    assert {kind for kind, _ in rows} == kinds
    assert ["preset", "paper"] in rows
    assert (run.code, run.err) == (0, "")


def test_plugins_reports_a_broken_one_and_lists_the_rest(gridsearch, monkeypatch):
    components = [ComponentInfo("scorer", "sound", "builtin", "Works."), ComponentInfo("broken", "bad", "x", "Boom.")]
    monkeypatch.setattr("gridsearch_core.list_components", lambda files: components)
    run = gridsearch("plugins")
    assert run.out.splitlines()[1].split() == ["scorer", "sound", "builtin", "Works."]
    assert run.err == "The plugin bad is broken: Boom.\n"
