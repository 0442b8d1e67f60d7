"""Pages and members through the life of an index. Each shows one word of the toy pipeline."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import toys
from bundles import png, tiff, write
from PIL import Image
from source_files import zipped
from toys import with_words

from gridsearch_core import Index, InputError, Skipped, Stored, StoreError
from gridsearch_core.indexing import intake, vocabulary

NAMES = ["a.png", "deep/50% #2.png", "é.png", "z.png"]
PLACES = {
    "tif": [f"#page={n}" for n in (1, 2, 3, 4)],
    "zip": ["#member=a.png", "#member=deep/50%25 %232.png", "#member=é.png", "#member=z.png"],
}


class Bundle:
    def __init__(self, folder, kind):
        self.folder, self.kind, self.path = folder, kind, folder / f"bundle.{kind}"
        self.write(1, 2, 3)

    def write(self, *words):
        pages = [with_words(word) for word in words]
        content = tiff(pages) if self.kind == "tif" else zipped(dict(zip(NAMES, map(png, pages), strict=False)))
        self.name = write(self.path, content)

    def move(self, name):
        self.path = self.path.rename(self.path.with_stem(name))
        self.name = str(self.path)

    @property
    def ids(self):
        return [self.name + place for place in PLACES[self.kind]]


@pytest.fixture(params=PLACES)
def bundle(request, tmp_path):
    return Bundle(tmp_path / "files", request.param)


@pytest.fixture
def index(toy_index, bundle, monkeypatch):
    """It keeps no descriptors. All three pictures have a shop, and the second has a note too."""
    monkeypatch.setattr(vocabulary, "SETTLED_FEATURES", 0)
    index = toy_index()
    labels = {bundle.path: {"shop": "x"}, bundle.ids[1]: {"shop": "x", "note": 2}}
    report = index.add(bundle.folder, metadata=labels)
    assert (report.added, report.skipped) == ([bundle.name], [])
    return index


@pytest.fixture
def extracted(monkeypatch):
    """The word of each picture that is extracted from now on."""
    words, extract = [], toys.Dots.extract

    def spy(self, pixels, mask, is_query):
        words.extend([] if is_query else [int(pixels[..., 0].max())])
        return extract(self, pixels, mask, is_query)

    monkeypatch.setattr(toys.Dots, "extract", spy)
    return words


def shown(index):
    """The word and the metadata of each picture."""
    found = {hit.id: (word, hit.metadata) for word in range(1, 10) for hit in index.search(with_words(word))}
    assert sorted(found) == index.ids()
    return found


def labelled(bundle, *words):
    metadata = [{"shop": "x"}, {"shop": "x", "note": 2}, {"shop": "x"}, {"shop": "x"}]
    return dict(zip(bundle.ids, zip(words, metadata, strict=False), strict=False))


def test_each_part_is_found_and_named(index, bundle):
    assert shown(index) == labelled(bundle, 1, 2, 3)
    (hit,) = index.search(with_words(2))
    where = (2, None) if bundle.kind == "tif" else (None, NAMES[1])
    for told in (hit, index.picture(hit.id), index.pictures().pictures[1]):
        assert (told.file, told.page, told.member, told.video) == (bundle.name, *where, None)


def test_an_unchanged_touched_moved_or_copied_file_is_not_extracted_again(index, bundle, extracted):
    assert index.add(bundle.folder).unchanged == [bundle.name]
    bundle.path.touch()
    assert index.add(bundle.folder).unchanged == [bundle.name]
    old = bundle.name
    bundle.move("moved")
    assert index.add(bundle.folder, prune=True).moved == {old: bundle.name}
    assert shown(index) == labelled(bundle, 1, 2, 3)
    copy = write(bundle.path.with_stem("copy"), bundle.path.read_bytes())
    assert index.add(bundle.folder).added == [copy]
    assert (shown(index)[copy + PLACES[bundle.kind][1]], extracted) == ((2, {}), [])


@pytest.mark.parametrize("words", [(4, 5), (4, 5, 6, 7)])
def test_a_changed_file_keeps_each_place_s_metadata(index, bundle, words):
    bundle.write(*words)
    assert index.add(bundle.folder).replaced == [bundle.name]
    assert shown(index) == labelled(bundle, *words)


def test_a_document_can_become_one_picture_and_a_document_again(toy_index, tmp_path):
    index, bundle = toy_index(), Bundle(tmp_path / "files", "tif")
    index.add(bundle.folder, metadata={bundle.name: {"shop": "x"}})
    for words, ids in (((4,), [bundle.name]), ((5, 6), bundle.ids)):
        bundle.write(*words)
        index.add(bundle.folder)
        assert shown(index) == {name: (word, {"shop": "x"}) for name, word in zip(ids, words, strict=False)}


def test_prune_drops_all_of_a_vanished_file_and_nothing_of_one_that_is_there(index, bundle):
    (other,) = toys.write_files(bundle.folder, {"other.png": with_words(9)})
    assert (index.add(bundle.folder, prune=True).pruned, len(index)) == ([], 4)
    bundle.path.unlink()
    assert (index.add(bundle.folder, prune=True).pruned, index.ids()) == ([bundle.name], [other])


def test_relocate_and_remove(index, bundle, tmp_path):
    bundle.path = bundle.folder.rename(tmp_path / "new") / bundle.path.name
    bundle.name = str(bundle.path)
    assert index.relocate(bundle.folder, tmp_path / "new") == 1
    assert shown(index) == labelled(bundle, 1, 2, 3)
    assert (index.remove(bundle.ids[0]), index.remove(bundle.path), len(index)) == (1, 2, 0)


@pytest.mark.parametrize("removed", [0, 2])
def test_a_removed_part_comes_back_with_the_next_sync(index, bundle, removed):
    index.remove(bundle.ids[removed])
    index.add(bundle.folder)
    assert index.ids() == bundle.ids[:3]
    assert shown(index)[bundle.ids[1]] == labelled(bundle, 1, 2)[bundle.ids[1]]
    assert index.add(bundle.folder).unchanged == [bundle.name]


def test_a_file_that_cannot_be_read_keeps_its_parts_even_if_one_was_removed(index, bundle):
    index.remove(bundle.ids[2])
    bundle.path.write_bytes(b"cut off")
    assert [one.path for one in index.add(bundle.folder).skipped] == [bundle.name]
    assert shown(index) == labelled(bundle, 1, 2)


def test_a_table_names_a_file_or_one_part(index, bundle):
    table = bundle.folder / "labels.csv"
    table.write_text(f"image,shop\n{bundle.path.name},y\n{bundle.path.name}{PLACES[bundle.kind][1]},z\n", "utf-8")
    index.set_metadata(table)
    assert [index.metadata(name) for name in bundle.ids[:3]] == [
        {"shop": "y"},
        {"note": 2, "shop": "z"},
        {"shop": "y"},
    ]
    with pytest.raises(InputError, match="is not among the pictures"):
        index.set_metadata({bundle.ids[3]: {"shop": "w"}})


def test_a_sync_tells_of_metadata_for_a_part_that_the_file_lacks(index, bundle):
    report = index.add(bundle.folder, metadata={bundle.ids[3]: {"shop": "w"}, bundle.ids[0]: {"shop": "v"}})
    assert report.skipped == [Skipped(bundle.ids[3], "the metadata names it, but its file has no such picture")]
    assert index.metadata_values("shop") == {"x": 2, "v": 1}


def test_an_interrupted_file_is_finished_without_extracting_twice(toy_index, bundle, extracted, monkeypatch):
    monkeypatch.setattr(intake, "BATCH_PICTURES", 1)
    index, commit = toy_index(), intake.Intake.commit

    def commit_and_stop(self, to_come):
        commit(self, to_come)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(intake.Intake, "commit", commit_and_stop)
        index.add(bundle.folder)
    assert index.ids() == bundle.ids[1:2]
    extracted.clear()
    index.add(bundle.folder)
    assert (sorted(extracted), index.ids()) == ([1, 3], bundle.ids[:3])
    assert index.add(bundle.folder).unchanged == [bundle.name]


def test_retrain_reads_the_parts_that_the_index_has(index, bundle, extracted):
    index.remove(bundle.ids[2])
    index.retrain()
    assert (sorted(extracted), shown(index)) == ([1, 2], labelled(bundle, 1, 2))
    bundle.write(4, 5, 6)
    with pytest.raises(StoreError, match="has changed since it was indexed"):
        index.retrain()
    assert shown(index) == labelled(bundle, 1, 2)


def test_shards_keep_a_file_together(index, bundle, tmp_path):
    index.add_image("still", with_words(9))
    parts = [tmp_path / "one", tmp_path / "two"]
    assert sorted(index.split(parts)) == [1, 3]
    merged = Index.create_merged(tmp_path / "merged", [*parts, index.path], plugins=toys.PLUGINS)
    assert shown(merged) == shown(index)
    assert merged.add(bundle.folder).unchanged == [bundle.name]


def test_a_preview_comes_from_the_file_if_it_needs_to_and_else_from_the_index(toy_index, tmp_path):
    pages = np.zeros((2, 256, 384, 3), np.uint8)
    pages[1, 128:, 192:, 2], pages[1, ::2, :64, 1] = 200, 255
    name = write(tmp_path / "a.zip", zipped({"b.tif": tiff(pages)})) + "#member=b.tif#page=2"
    (index := toy_index()).add(tmp_path / "a.zip")
    assert np.array_equal(index.preview(name).pixels, pages[1])
    (tmp_path / "a.zip").unlink()
    whole, corner = index.preview(name, 48), index.preview(name, 96, (192, 128, 384, 256))
    assert (whole.size, whole.pixels.shape, whole.scale) == ((384, 256), (32, 48, 3), pytest.approx(1 / 8))
    assert (corner.origin, corner.pixels.shape, corner.scale) == ((192, 128), (64, 96, 3), pytest.approx(1 / 2))
    assert np.median(corner.pixels, (0, 1)) == pytest.approx([0, 0, 200], abs=4)


def test_the_preview_of_a_part_of_a_changed_file_shows_what_was_indexed(toy_index, tmp_path):
    page = np.full((256, 384, 3), (0, 0, 200), np.uint8)
    (index := toy_index()).add(name := write(tmp_path / "a.tif", tiff([page] * 2)))
    write(tmp_path / "a.tif", tiff([page * 0] * 3))
    assert index.preview(f"{name}#page=2").pixels.mean((0, 1)) == pytest.approx([0, 0, 200], abs=4)


def test_a_stored_page_is_a_query_while_its_file_is_away(scenes, tmp_path):
    pages = [np.asarray(Image.open(file)) for file in sorted(scenes.photos.iterdir())[:2]]
    name = write(tmp_path / "a.tif", tiff(pages))
    with Index.create(tmp_path / "index", "fast") as index:
        index.add(name)
        Path(name).unlink()
        best = index.search(Stored(f"{name}#page=2"), (200, 100, 600, 500))[0]
    assert (best.page, best.match, best.box) == (2, True, pytest.approx((200, 100, 600, 500), abs=8))
    assert len(best.pairs) > 20  # the query's own place is a match even if nothing is found there
