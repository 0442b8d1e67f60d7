"""An index that was made when a preset's name stood for another index half."""

import shutil

import pytest
from docs.pages import ROOT, blocks
from gridsearch_plugins.extractors.learned_patches import LearnedPatches
from toys import plugin_of

from gridsearch_core import ConfigError, Index, Shards, check_config
from gridsearch_core.demo import draw_logo
from gridsearch_core.store.manifest import parse_manifest, read_manifest, write_manifest

OWN_MODEL = {"extends": "learned", "index": {"features": {"patches": {"extractor": {"model": "models/dinov2-small"}}}}}
FORMER_SEARCH = check_config("learned-patches")["search"]


@pytest.fixture
def former(tmp_path, monkeypatch):
    """Makes an empty index as the former `learned` did. No model is loaded."""
    monkeypatch.setattr(LearnedPatches, "identity", lambda self: self.model)

    def make(config=(), preset="learned"):
        Index.create(path := tmp_path / "former", dict(config) | {"extends": "learned-patches"}).close()
        write_manifest(path, parse_manifest(path, read_manifest(path)).model_copy(update={"preset": preset}))
        return path

    return make


def test_the_name_keeps_its_meaning_for_the_index(former):
    index = Index.open_or_create(former(), "learned")
    for config in (None, "learned", "learned-patches", {"extends": "learned"}):
        assert index._pipeline_for(config).settings()["search"] == FORMER_SEARCH
    assert {"learned", "default", "fast"} <= set(index.presets()) and "thorough" not in index.presets()
    assert Shards.open([index.path])._pipeline_for("learned").settings()["search"] == FORMER_SEARCH


@pytest.mark.parametrize("own", [OWN_MODEL, {"extends": "learned", "set": {"patch_fusion.top": 7}}])
def test_so_does_the_pipeline_that_made_it(former, own):
    index = Index.open_or_create(former(own, None), own)
    assert index._pipeline_for(own).settings() == check_config(own | {"extends": "learned-patches"})


def test_other_indexes_get_todays_meaning(tmp_path):
    with Index.create(tmp_path) as index, pytest.raises(ConfigError, match=r"index\.features\.regions is None"):
        Index.open_or_create(index.path, "learned")


def test_a_preset_that_needs_todays_index_says_how_to_get_one(former, tmp_path):
    (file := tmp_path / "deeper.yaml").write_text(
        "{extends: learned, search: {scorers: [{use: patch_similarity, field: region_words}], rerankers: []}}"
    )
    index = Index.open(former(), plugins=[plugin_of("preset", deeper=file)])
    with pytest.raises(ConfigError, match=r"In preset deeper.* today's preset 'learned': index the pictures with"):
        index._pipeline_for("deeper")


@pytest.mark.parametrize("own", [OWN_MODEL, {"extends": "learned", "set": {"patch_fusion.top": 7}}])
def test_a_pipeline_for_the_former_preset_is_told_its_new_name(own):
    with pytest.raises(ConfigError, match="former preset 'learned': write 'learned-patches' in its place"):
        check_config(own)
    with pytest.raises(ConfigError, match=r"^(?!.*former)"):
        check_config(own | {"serach": {}})


def test_the_changelogs_program_carries_labels_and_added_pictures_over(photos, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    first, gone = sorted(photos.iterdir())
    shutil.make_archive("both", "zip", photos)
    with Index.create("photos.idx", {"extends": "default", "index": {"size": 200}}) as old:
        old.add([photos, "both.zip"])
        old.add_image("upload", first)
        old.set_metadata({name: {"number": number, "tags": ["a", "b"]} for number, name in enumerate(old.ids())})
        wanted = [each for each in old.pictures().pictures if each.id != str(gone)]
    gone.unlink()
    Index.create("new.idx", {"extends": "default", "index": {"size": 100}}).add([photos, "both.zip"])
    (program,) = (text for language, text in blocks(ROOT / "CHANGELOG.md") if language == "python")
    exec(program, {})
    assert Index.open("new.idx").pictures().pictures == wanted and len(wanted) == 4
    assert capsys.readouterr().out == f"Not carried over: {[str(gone)]}\n"


def test_thorough_says_how_a_former_index_gains_its_vectors(former):
    with pytest.raises(ConfigError, match="today's preset 'learned': index the pictures with"):
        Index.open(former()).search(draw_logo("volpek"), config="thorough")
