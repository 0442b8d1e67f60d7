import importlib
import sys
from pathlib import Path

import pytest
import toys

from gridsearch_core import GridSearchError, Index, PluginError, Shards
from gridsearch_core.cluster.job import Job, UnfitError
from gridsearch_core.pipeline.registry import Registry
from gridsearch_core.store import writer
from gridsearch_core.store.snapshot import Snapshot

SOURCE = (
    Path(toys.__file__)
    .read_text()
    .replace("np.nonzero(pixels[..., 0])", "np.nonzero(reds(pixels))")
    .replace(
        "class Dots(", "TABLE = {'red': 0}\n\ndef reds(pixels):\n    return pixels[..., TABLE['red']]\n\nclass Dots("
    )
)
EDITED = SOURCE.replace("+ 0.5", "+ 0.25")


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "edited_ideas.py").write_text(SOURCE)
    return path


def code_of(plugin):
    return {offer.name: offer.code for offer in Registry([plugin]).offers if offer.code}


def built(folder, plugin):
    with Index.create(folder, toys.PIPELINE, plugins=[plugin], threads=1) as index:
        index.add_image(folder.name, toys.dotted(0))
    return folder


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("+ 0.5", "+ 0.25", {"dots"}),
        ("return pixels[..., TABLE['red']]", "return pixels[..., TABLE['red']] > 9", {"dots"}),
        ("{'red': 0}", "{'red': 1}", {"dots"}),
        ("SIZE = 96", "SIZE = 96\nfrom numpy import *", {"dots", "red", "blues"}),
        ("class Red(", "TABLE['red'] = 1\nclass Red(", {"dots"}),
        ("class Red(", "TABLE.update(red=1)\nclass Red(", {"dots", "red", "blues"}),
        ("class Red(", "Dots.tiles = True\nclass Red(", {"dots"}),
        ("vectors[:, 1:].copy()", "vectors[:, :1].copy()", {"red"}),
        ("class Dots(Extractor):", 'class Dots(Extractor):  # a remark\n    """Dots."""\n\n', set()),
        ("The number of pixels of each blue", "Blue pixels", set()),
        ("\n", "\r\n", set()),
        ("score=-candidate.score", "score=-2 * candidate.score", set()),
        ("    Scorer,\n", "    Scorer,\n    Crop,\n", set()),
        ('"spy": Spy}', '"spy": Spy, "other": Spy}\n\nif __name__ == "__main__":\n    print(Dots())', set()),
    ],
)
def test_only_an_edit_of_what_a_stored_component_uses_counts(file, old, new, changed):
    before = code_of(file)
    assert old in SOURCE
    file.write_bytes(SOURCE.replace(old, new).encode())
    assert before.keys() == {"dots", "red", "blues"}
    assert {name for name, code in code_of(file).items() if code != before[name]} == changed


def test_a_class_that_a_function_makes_counts_too(file):
    made = SOURCE.replace('{"dots": Dots}', '{"dots": type("Made", (Dots,), {"__module__": __name__, "_n": 1})}')
    file.write_text(made)
    before = code_of(file)
    file.write_text(made.replace('"_n": 1', '"_n": 2'))
    assert code_of(file)["dots"] != before["dots"]


def test_an_edit_stops_adding_and_searching_until_its_author_vouches_for_it(file):
    folder = built(file.parent / "index", file)
    file.write_text(EDITED)
    with Index.open(folder, plugins=[file]) as index:
        for act in (lambda: index.add_image("b", toys.dotted(1)), lambda: index.search(toys.dotted(0)), index.retrain):
            with pytest.raises(PluginError, match=r"code of the extractor 'dots' has been edited.*undo") as refusal:
                act()
        assert index.ids() == ["index"]
    line = "gridsearch_same_code" + str(refusal.value).partition("gridsearch_same_code")[2].partition("}")[0] + "}\n"
    file.write_text(EDITED + line)
    with Index.open(folder, plugins=[file]) as index:
        assert index.search(toys.dotted(0))[0].id == "index"
    file.write_text(EDITED.replace("+ 0.25", "+ 0.125") + line)
    with Index.open(folder, plugins=[file]) as index, pytest.raises(PluginError, match="has been edited"):
        index.search(toys.dotted(0))


def test_a_module_has_the_code_that_it_was_imported_with(file, monkeypatch):
    monkeypatch.syspath_prepend(file.parent)
    module = importlib.import_module(file.stem)
    try:
        before = code_of(module)
        assert before == code_of(file)
        file.write_text(EDITED)
        assert code_of(module) == before
        assert code_of(importlib.reload(module)) == code_of(file) != before
    finally:
        del sys.modules[file.stem]


def test_indexes_of_different_code_are_neither_merged_nor_searched_as_one(file):
    old = built(file.parent / "old", file)
    file.write_text(EDITED)
    new = built(file.parent / "new", file)
    with Index.open(new, plugins=[file]) as index, pytest.raises(GridSearchError, match="other code in a component"):
        index.merge(old)
    with pytest.raises(GridSearchError, match="other code in a component"):
        Shards.open([new, old], plugins=[file])


def test_an_index_without_digests_takes_them_at_its_next_change(file):
    manifest = Snapshot.latest(built(file.parent / "model", file)).manifest
    Index.create(file.parent / "empty", toys.PIPELINE, plugins=[file]).close()
    bare = Snapshot.latest(file.parent / "empty").manifest.model_copy(update={"code": {}})
    writer.create(folder := file.parent / "released", bare, 1)
    with Index.open(folder, plugins=[file]) as index:
        index.add_image("a", toys.dotted(0))
    assert Snapshot.latest(folder).manifest.code == manifest.code != {}


def test_a_worker_refuses_a_file_that_was_edited_after_the_driver_loaded_it(file):
    manifest = Snapshot.latest(built(file.parent / "index", file)).manifest
    file.write_text(EDITED)
    with pytest.raises(UnfitError, match="has been edited"):
        Job.of(file.parent, manifest, [file]).pipeline()
