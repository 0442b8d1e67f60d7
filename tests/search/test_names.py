import shutil
from pathlib import Path
from unicodedata import normalize

import pytest
import toys

from gridsearch_core import InputError, Stored, search_batch

FORMS = pytest.mark.parametrize(("stored", "typed"), [("NFC", "NFD"), ("NFD", "NFC")])


@FORMS
def test_a_name_is_the_same_however_its_accents_are_composed(toy_index, tmp_path, stored, typed):
    # The folder and the file differ in form, as when files from a Mac are put in a typed folder.
    (file,) = toys.write_files(tmp_path, {f"{normalize(typed, 'été')}/{normalize(stored, 'Zoë.png')}": toys.dotted(1)})
    index, name = toy_index(), normalize(typed, file)
    assert index.add(name, metadata={name: {"a": 1}}).added == [file]
    assert name in index and index.metadata(name) == {"a": 1} and index.preview(name).size == (toys.SIZE, 64)
    for query in (name, Stored(name)):
        assert [(hit.id, hit.is_query) for hit in index.search(query)] == [(file, True)]
    assert search_batch(index, {"q": [name]}).queries["q"].examples == [Path(file)]
    Path(file).unlink()
    assert index.remove(name) == 1 and not len(index)


@FORMS
def test_relocating_to_a_copy_that_composes_them_otherwise(toy_index, tmp_path, stored, typed):
    index = toy_index()
    index.add(toys.write_files(tmp_path, {normalize(stored, "été/Zoë.png"): toys.dotted(1)}))
    copies = toys.write_files(tmp_path, {normalize(typed, "né/Zoë.png"): toys.dotted(1)})
    shutil.rmtree(tmp_path / normalize(stored, "été"))
    assert index.relocate(tmp_path / normalize(typed, "été"), tmp_path / normalize(stored, "né")) == 1
    assert index.ids() == copies


def test_the_exact_spelling_tells_twins_apart(toy_index):
    index = toy_index(dict.fromkeys(["éé", "e\u0301e\u0301"], toys.dotted(1)))
    with pytest.raises(InputError, match="could be"):
        index.remove("ée\u0301")
    with pytest.raises(InputError, match="could be"):
        index.set_metadata({"ée\u0301": {"a": 1}})
    assert index.remove("éé") == 1 and index.ids() == ["e\u0301e\u0301"]


def test_the_commands_take_either_spelling(gridsearch, photos):
    shutil.copy(photos / "scene-01.jpg", "cafe\u0301.jpg")
    Path("e\u0301.csv").write_text("image,shop\ncafé.jpg,North\n", "utf-8")
    assert gridsearch("index", "café.jpg", "--metadata", "é.csv", "--index", "i").out.startswith("1 added")
    assert "own picture" in gridsearch("search", "café.jpg", "--index", "i", "--where", "shop=north", "--html", "h").out
    assert "Cannot show" not in Path("h").read_text("utf-8")
    refusal = gridsearch("search", "café.jpg", "--index", "i", "--where", "shop=nort").refusal
    assert refusal.endswith("No picture has the value 'nort' for 'shop'; the values are 'North'.")
    assert gridsearch("remove", "café.jpg", "--index", "i").out.startswith("Removed 1 picture")
