"""What must stay quick with a million pictures reads only the entries that it concerns."""

from dataclasses import replace

import pytest
import toys

from gridsearch_core import Index
from gridsearch_core.store import writer
from gridsearch_core.store.entries import Entries, Entry
from gridsearch_core.store.snapshot import Snapshot
from gridsearch_core.store.view import View

COUNT = 2000


def simulated(number):
    """Every other one is a frame of one long video."""
    entry = Entry(f"/away/{number}.png", (96, 64), f"{number + 1:016x}" * 2, (number, 1, 1), {"shop": number % 7})
    if number % 2:
        return entry
    span, place = (number, number + 2), f"#t={number:.3f}"
    return replace(entry, id=f"/away/film.mp4{place}", digest="f" * 32, span=span, place=place)


@pytest.fixture
def folder(toy_index, tmp_path):
    index = toy_index({"model": toys.with_words(1)})
    with writer.writing(snapshot := Snapshot.latest(index.path), 0) as writing:
        writing.rewrite(replace(snapshot.record(0), entry=simulated(number)) for number in range(COUNT))
    index.add(toys.write_files(tmp_path / "files", {"old.png": toys.with_words(1, 2)}))
    return index.path


@pytest.fixture
def read(folder, monkeypatch):
    """The number of entries in each read."""
    counts, read = [], Entries.read
    monkeypatch.setattr(Entries, "read", lambda self, numbers: counts.append(len(numbers)) or read(self, numbers))
    return counts


@pytest.mark.parametrize("where", [None, {"shop": 3}])
def test_the_first_search(folder, read, where):
    assert Index.open(folder, plugins=toys.PLUGINS).search(toys.with_words(1), top=5, where=where)
    assert 0 < sum(read) < 50


def test_a_page_of_the_listing(folder, read):
    listing = Index.open(folder, plugins=toys.PLUGINS).pictures(3, 4, containing="FILM")
    assert ([picture.time for picture in listing.pictures], sum(read)) == ([6, 8, 10, 12], 4)


@pytest.mark.parametrize("new", [{}, {"new.png": toys.with_words(3)}], ids=["unchanged", "new"])
def test_adding_a_file_by_the_command(gridsearch, folder, read, tmp_path, new):
    toys.write_files(tmp_path / "files", new)
    (tmp_path / "labels.csv").write_text("image,shop\nfiles/old.png,9\n")
    run = gridsearch("index", "files", "--index", folder, "--plugin", toys.__file__, "--metadata", "labels.csv")
    assert f"{len(new)} added, 0 replaced, 0 unchanged, 1 relabelled" in run.out
    assert 0 < sum(read) < 50


@pytest.mark.parametrize("change", [Index.remove, Index.set_metadata])
def test_many_names_are_not_looked_up_one_by_one(folder, monkeypatch, change):
    calls, find_all = [], View.find_all
    monkeypatch.setattr(View, "find_all", lambda *arguments: calls.append(1) or find_all(*arguments))
    index = Index.open(folder, plugins=toys.PLUGINS)
    change(index, {f"/away/{number}.png": {} for number in range(1, COUNT, 2)})
    assert len(calls) < COUNT / 10
    assert sum(index.metadata_values("shop").values()) == COUNT / 2
