"""A third party's source."""

import zipfile

import pytest
from source_files import add_file, showing, words_by_place, zipped
from toys import plugin_of

from gridsearch_core import PluginError
from gridsearch_core.plugin import Part, PictureError, Source


class Deck(Source):
    """A ZIP file inside, as so many formats are."""

    suffixes = frozenset({".deck"})
    gives_queries = True

    def parts(self, file, reading):
        with zipfile.ZipFile(file) as archive:
            for number, word in enumerate(archive.read("words"), 1):
                yield Part(f"slide={number}", showing(word) if word else PictureError("", "it is blank"))


def deck(*words):
    return zipped({"words": bytes(words)})


def test_it_reads_files_members_and_queries(toy_index, tmp_path):
    (folder := tmp_path / "decks").mkdir()
    (folder / "a.deck").write_bytes(deck(1, 0, 2))
    (folder / "b.zip").write_bytes(zipped({"c.deck": deck(3)}))
    (folder / "d.deck").write_bytes(b"?")
    index = toy_index(plugins=[plugin_of("source", deck=Deck)])
    assert [(skipped.path, skipped.reason.split(" (")[0]) for skipped in index.add(folder).skipped] == [
        (f"{folder}/a.deck#slide=2", "it is blank"),
        (f"{folder}/d.deck", "the file is cut off or damaged"),
    ]
    expected = {"a.deck#slide=1": 1, "a.deck#slide=3": 2, "b.zip#member=c.deck#slide=1": 3}
    assert words_by_place(index, f"{folder}/") == expected
    assert [hit.id for hit in index.search(folder / "a.deck")] == [f"{folder}/a.deck#slide=1"]
    assert len(index.add(folder).unchanged) == 2


def test_it_cannot_take_a_built_in_suffix(toy_index):
    class Greedy(Deck):
        suffixes = frozenset({".zip"})

    index = toy_index(plugins=[plugin_of("source", greedy=Greedy)])
    assert add_file(index, "a.zip", deck(1))[1] == {"": "it holds no picture that can be read"}


def test_a_broken_contract_is_put_down_to_the_plugin(toy_index):
    class Careless(Deck):
        def parts(self, file, reading):
            yield showing(1)

    with pytest.raises(PluginError, match="Careless must yield Part, not Image"):
        add_file(toy_index(plugins=[plugin_of("source", careless=Careless)]), "a.deck", deck(1))
