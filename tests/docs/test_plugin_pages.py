"""Follows the two pages for plugin authors as a reader would."""

import re
import runpy
import shlex
import sys
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from docs.pages import DOCS, ROOT, blocks

from gridsearch_core import Index, check_config, demo, testing
from gridsearch_core.cli import main
from gridsearch_core.pipeline.registry import STAGES


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """Saves each block that starts with a file's name, runs the others, and returns each command's output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(demo, "write_collection", partial(demo.write_collection, count=5))

    def run(page, languages):
        outputs = []
        for language, text in blocks(page):
            if language not in languages:
                continue
            if named := re.match(r"# (\w+\.\w+)\n", text):
                Path(named[1]).write_text(text)
            elif language == "python":
                exec(text, {})
            else:
                for _, *arguments in map(shlex.split, text.splitlines()):
                    with pytest.raises(SystemExit) as stop:
                        main(arguments)
                    output = capsys.readouterr()
                    assert stop.value.code == 0, output.err
                    outputs.append(output.out)
        return outputs

    yield run
    for name in ("ideas", "colours"):
        sys.modules.pop(name, None)


def test_the_tutorial(follow):
    _, hits, shown = follow(DOCS / "guides/plugins.md", ("python", "yaml", "sh"))
    assert hits.startswith("Found in")
    assert "The least width" in shown
    assert check_config("mine.yaml", ["ideas.py"])["search"]["rerankers"][-1] == {"use": "wide_enough", "width": 100}


def test_the_tutorial_packages_as_the_example_does():
    (text,) = (text for language, text in blocks(DOCS / "guides/plugins.md") if language == "toml")
    assert tomllib.loads(text) == tomllib.loads((ROOT / "plugins/example/pyproject.toml").read_text())


@pytest.fixture
def six(tmp_path):
    (path := tmp_path / "six.py").write_text(
        "\n".join(t for lang, t in blocks(DOCS / "reference/hooks.md") if lang == "python")
    )
    return path


def test_the_references_examples_find_a_picture_together(six, follow):
    best = follow(DOCS / "reference/hooks.md", ("yaml", "sh"))[-1].splitlines()[2]
    assert best.endswith("scene-01.jpg")


@pytest.mark.parametrize("kind", STAGES)
def test_the_references_examples_keep_their_contracts(six, kind):
    components = runpy.run_path(str(six))[f"gridsearch_{kind}s"]().values()
    assert components
    for component in components:
        getattr(testing, f"check_{kind}")(component)


def test_the_references_source_gives_pages(six, tmp_path):
    (folder := tmp_path / "arrays").mkdir()
    np.savez(
        folder / "two.npz", *(np.asarray(demo.draw_scene(n, logos).image) for n, logos in enumerate([[], ["volpek"]]))
    )
    with Index.create(tmp_path / "arrays.idx", plugins=[six]) as index:
        assert index.add(folder).skipped == []
        best = index.search(demo.draw_logo("volpek"))[0]
        assert (len(index), best.file, best.page) == (2, str(folder / "two.npz"), 2)
