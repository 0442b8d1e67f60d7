"""The Python and pipeline examples of every page that has no test of its own."""

import shutil

import pytest
from docs.pages import PAGES, blocks, name_of

from gridsearch_core import Index, check_config
from gridsearch_core.demo import write_collection
from gridsearch_core.input.yaml_files import read_yaml

TESTED_ELSEWHERE = {
    "CHANGELOG.md",
    "docs/guides/candidates.md",
    "docs/guides/embedding.md",
    "docs/reference/hooks.md",
    "docs/guides/plugins.md",
}


def examples(page, wanted):
    return [] if name_of(page) in TESTED_ELSEWHERE else [text for language, text in blocks(page) if language == wanted]


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    """A folder with the files that the examples speak of."""
    folder = tmp_path_factory.mktemp("furnished")
    sample = write_collection(folder, count=2)
    shutil.copy(sample.logos["volpek"], folder / "logo.png")
    shutil.copy(sample.photos / "scene-01.jpg", folder / "street.jpg")
    shutil.copytree(sample.photos, (logos := folder / "sets/logos") / "images")
    shutil.copy(sample.logos["volpek"], logos)
    (logos / "queries.csv").write_text("query,label,image,x0,y0,x1,y1\nfox,fox,volpek.png,,,,\n")
    (logos / "truth.csv").write_text("label,image,x0,y0,x1,y1,junk\nfox,images/scene-01.jpg,,,,,0\n")
    (folder / "my-search.yaml").write_text("search: {rerankers: [verification]}")
    with Index.create(folder / "photos.idx") as index:
        index.add(sample.photos)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "python")], ids=name_of)
def test_a_pages_python_runs_as_one_program(page, furnished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(furnished, tmp_path / "work"))
    exec(compile("\n".join(examples(page, "python")), name_of(page), "exec"), {})


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "yaml")], ids=name_of)
def test_a_pages_pipelines_are_valid(page, tmp_path):
    for text in examples(page, "yaml"):
        (path := tmp_path / "example.yaml").write_text(text)
        # One without an index half is a change to the search of an index.
        assert check_config(path if "index" in (given := read_yaml(path)) else {"extends": "default", **given})
