import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import toys
import typer.main

from gridsearch_core import ConfigError, Index, PluginError, check_config, list_components
from gridsearch_core.cli import app
from gridsearch_core.store import writer
from gridsearch_core.store.snapshot import Snapshot

MARKS = "\nopen(__file__ + '.ran', 'w').close()\n"


@pytest.fixture
def file(tmp_path):
    return Path(shutil.copy(toys.__file__, tmp_path / "ideas.py"))


def origins(plugins):
    return {each.origin for each in list_components(plugins) if each.name == "dots"}


def test_a_path_is_a_plugin_in_any_form_and_counts_once(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    assert origins(file) == origins("ideas.py") == origins([file, "./ideas.py"]) == {"ideas.py"}
    assert list_components([file, "ideas.py"]) == list_components([file])


def test_two_files_of_one_name_are_told_apart(file):
    (file.parent / "other").mkdir()
    other = shutil.copy(file, file.parent / "other")
    assert origins([file, other]) == {"ideas.py", str(other)}


def test_an_edit_counts_at_once(file):
    assert origins([file])
    file.write_text(file.read_text().replace('"dots": Dots', '"dabs": Dots'))
    assert not origins([file])


def test_a_file_hides_no_module(file):
    assert origins([file.rename(file.with_name("json.py"))]) == {"json.py"}
    assert sys.modules["json"] is json


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1\n1 / 0", r"ZeroDivisionError.*\(ideas.py, line 2\)"),
        ("def f(:", r"SyntaxError.*\(ideas.py, line 1\)"),
        ("raise SystemExit", "SystemExit"),
        ("", "no function marked"),
    ],
)
def test_a_broken_file_is_named_with_the_line(file, source, cause):
    file.write_text(source)
    with pytest.raises(PluginError, match=f"The plugin ideas.py cannot be loaded: .*{cause}"):
        list_components([file])


def test_only_a_python_file_is_taken(file):
    for path in (file.parent, file.with_name("absent.py"), file.rename(file.with_suffix(".yaml"))):
        with pytest.raises(PluginError, match="is not an existing file whose name ends in"):
            list_components([path])


@pytest.mark.parametrize("written", ["dots", "ideas.py:dots", "{file}:dots", "{file}"])
def test_opening_an_index_runs_no_file_that_it_names(file, monkeypatch, written):
    monkeypatch.chdir(file.parent)
    Index.create("own.idx", toys.PIPELINE, plugins=[file]).close()
    manifest = Path("own.idx/gridsearch-manifest.json")
    assert str(file.parent) not in manifest.read_text()
    name = written.format(file=file)
    stored = Snapshot.latest(manifest.parent.resolve()).manifest
    stored.config["index"]["features"]["dots"]["extractor"]["use"] = name
    writer.create(file.parent / "foreign.idx", stored, 1)
    file.write_text(file.read_text() + MARKS)
    shutil.copy(file, "foreign.idx")
    with pytest.raises(ConfigError, match=r"unknown extractor.*--plugin"):
        Index.open("foreign.idx")
    assert not list(file.parent.rglob("*.ran"))
    list_components([file])
    assert list(file.parent.rglob("*.ran"))


def test_a_built_in_name_needs_the_files_name(file):
    file.write_text(file.read_text().replace('"whole_picture": Whole', '"branch_and_bound": Whole'))
    for name, options in (("branch_and_bound", {"use", "branch"}), ("ideas.py:branch_and_bound", {"use"})):
        settings = check_config({"extends": "fast", "search": {"localizer": name}}, [file])
        assert set(settings["search"]["localizer"]) == options


def test_a_kernel_in_a_file_is_cached_even_when_its_folder_moves(tmp_path):
    (folder := tmp_path / "before").mkdir()
    (folder / "ideas.py").write_text(
        "from gridsearch_core.plugin import hookimpl, kernel\n"
        "@kernel\ndef twice(x):\n    return 2 * x\n"
        "@hookimpl\ndef gridsearch_scorers():\n"
        "    print(twice(21), sum(twice.stats.cache_hits.values()))\n    return {}"
    )
    command = [sys.executable, "-c", "import gridsearch_core; gridsearch_core.list_components(['ideas.py'])"]
    assert subprocess.check_output(command, cwd=folder, text=True) == "42 0\n"
    assert subprocess.check_output(command, cwd=folder.rename(tmp_path / "after"), text=True) == "42 1\n"


def test_every_command_but_the_demo_takes_a_file():
    commands = typer.main.get_command(app).commands
    assert {name for name, each in commands.items() if not any("--plugin" in p.opts for p in each.params)} == {"demo"}


def test_the_commands_use_the_file(gridsearch, file):
    toys.write_files(Path("photos"), {"a.png": toys.dotted(0), "b.png": toys.dotted(1)})
    Path("toy.yaml").write_text(json.dumps(toys.PIPELINE))
    for command in (
        "index photos --config toy.yaml",
        "search photos/a.png",
        "info",
        "verify",
        "retrain",
        "remove photos/b.png",
        "compact",
        "backup copy.idx",
    ):
        arguments = [*command.split(), "--index", "toy.idx"]
        assert "unknown extractor 'dots'" in gridsearch(*arguments).refusal
        assert gridsearch(*arguments, "--plugin", file).code == 0
    Path("photos").rename("moved")
    assert "Relocated 1" in gridsearch("relocate", "photos", "moved", "--index", "toy.idx", "--plugin", file).out
    assert gridsearch("compare", "moved/a.png", "moved/b.png", "--config", "toy.yaml", "--plugin", file).code == 0
    # The pipeline is checked first, so the complaint about the set shows that the file was loaded.
    assert "no-set" in gridsearch("evaluate", "no-set", "--config", "toy.yaml", "--plugin", file).refusal
