"""`search(ids=...)`."""

import shutil
from pathlib import Path

import bundles
import numpy as np
import pytest
from films import slides, write_video
from gridsearch_plugins.lib.matching.areas import total_area
from toys import PLUGINS, context_of, dotted, ranking, with_words, write_files

from gridsearch_core import Index, InputError, Shards, Stored, search_batch
from gridsearch_core.demo import draw_scene
from gridsearch_core.search import given_pictures

QUERY = with_words(1, 2, 3)


@pytest.fixture(autouse=True)
def few_bystanders(monkeypatch):
    """Or they would be all the pictures of these indexes."""
    monkeypatch.setattr(given_pictures, "_BYSTANDERS", 2)


@pytest.fixture
def index(toy_index):
    index = toy_index()
    for name, words in {"a": (1, 2, 3), "b": (1, 2), "c": (1,), "other": (9,), "blank": ()}.items():
        index.add_image(name, with_words(*words), {"shop": "north" if name in "ac" else "south"})
    return index


def found(hits):
    return [hit.id for hit in hits]


def test_each_given_picture_gets_a_hit_and_no_other(index):
    hits = index.search(QUERY, ids=["blank", "c", "other", "b", "c"], score_maps=True)
    assert ranking(hits[:2]) == [("b", 2), ("c", 1)] and sorted(found(hits[2:])) == ["blank", "other"]
    assert [(hit.match, hit.confidence, hit.score, hit.box) for hit in hits[2:]] == [(False, 0, 0, (0, 0, 96, 64))] * 2
    assert hits[0].metadata == {"shop": "south"} and hits.complete
    assert [hit.score_map.values.sum() for hit in hits] == [2, 1, 0, 0]


@pytest.mark.parametrize(
    ("ids", "wanted"),
    [
        ([], []),
        (np.array([]), []),
        ("other", ["other"]),
        (Stored("c"), ["c"]),
        ({"c", "a"}, ["a", "c"]),
        (np.array([["c", "a"]]), ["a", "c"]),
        (np.array(["c", "a"], object), ["a", "c"]),
        ((name for name in "ca"), ["a", "c"]),
    ],
)
def test_ids_come_in_any_container(index, ids, wanted):
    assert found(index.search(QUERY, ids=ids)) == wanted


def test_wrong_ids_are_named(index, monkeypatch):
    index.remove("b")
    for ids, message in (
        (["a", "nowhere"], "is no picture 'nowhere' in"),
        (["b", "a", "A"], "are no pictures 'b', 'A' in"),
        ("", "is no picture '' in"),
        (np.array([4, 7]), "strings, and not 4"),
        (b"a", "strings, and not b'a'"),
    ):
        with pytest.raises(InputError, match=message):
            index.search(QUERY, ids=ids)
    monkeypatch.setattr(given_pictures, "MAX_GIVEN", 1)
    with pytest.raises(InputError, match="at most 1 pictures, not 2"):
        index.search(QUERY, ids=["a", "c"])


def test_a_filter_narrows_the_ids(index):
    assert found(index.search(QUERY, ids=["b", "c"], where={"shop": "north"})) == ["c"]
    assert found(index.search(QUERY, ids=["b"], where={"shop": "north"})) == []


def test_only_an_explicit_top_cuts_hits_off_and_components_see_few_pictures(toy_index, tmp_path):
    names = write_files(tmp_path / "many", {f"{n}.png": dotted(n) for n in range(60)})
    (index := toy_index()).add(names)
    index.remove(names[50:])
    whole = dict(ranking(index.search(query := dotted(99), top=60)))
    assert dict(ranking(index.search(query, ids=names[:30]))) == {name: whole[name] for name in names[:30]}
    assert len(index.search(query, ids=names[:30], top=3)) == 3 and len(index.search(query)) == 20
    seen = context_of(index, query, ids=names[:3]).collection
    assert (seen.drawn_from, context_of(index, query).collection.drawn_from) == (50, None)
    assert len(seen.allowed) <= 5 and set(names[:3]) <= set(map(seen.id, seen)) <= set(names[:50])


def test_a_file_stands_for_its_pictures_and_a_named_frame_stands_alone(toy_index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(Path("media/a.avi"), slides(50, 100, 150))
    Path("media/b.tiff").write_bytes(bundles.tiff([with_words(50), with_words(9)]))
    (index := toy_index()).add("media")
    query, frames = with_words(50), [name for name in index.ids() if "#t=" in name]
    for file in ("media/b.tiff", Stored(str(Path("media/b.tiff").resolve()))):
        assert [(hit.page, hit.score) for hit in index.search(query, ids=file)] == [(1, 1), (2, 0)]
    assert [(hit.start, hit.end) for hit in index.search(query, ids="media/a.avi")] == [(0, 1.5)]
    hits = index.search(query, ids=frames[:2])
    assert [(hit.id, hit.start, hit.end) for hit in hits] == [(frames[0], 0, 0.5), (frames[1], 0.5, 1)]


def test_a_stored_example_settles_its_copy_and_a_changed_file_is_marked(toy_index, tmp_path):
    first, copy, other = write_files(tmp_path / "files", {"a.png": QUERY, "b.png": QUERY, "c.png": with_words(1)})
    (index := toy_index()).add([first, copy, other])
    Path(other).write_bytes(b"something else")
    hits = index.search(Stored(first), ids=[copy, other])
    assert [(hit.id, hit.match, hit.changed) for hit in hits] == [(copy, True, False), (other, False, True)]


def test_shards_and_batches_take_ids(index, tmp_path):
    index.split(parts := [tmp_path / "one", tmp_path / "two"])
    with Shards.open(parts, plugins=PLUGINS, partial=True) as shards:
        assert shards.search(QUERY, ids=["other", "c", "a"]) == index.search(QUERY, ids=["other", "c", "a"])
        config = {"search": {"rerankers": ["worst_first"]}}
        report = search_batch(shards, {"x": [QUERY], "y": [with_words(2)]}, ids=iter("bc"), config=config)
        assert {name: sorted(found(hits)) for name, hits in report.hits.items()} == {"x": ["b", "c"], "y": ["b"]}
        shutil.rmtree(parts[1])
        hits = shards.search(QUERY, ids=index.ids())
        assert hits.missing and sorted(found(hits)) == Index.open(parts[0], plugins=PLUGINS).ids()


def test_real_verdicts_and_boxes_hold_for_one_picture_and_for_all(scenes, scenes_index):
    truth, logo = scenes.truth["volpek"], scenes.logos["volpek"]
    with Index.open(scenes_index) as index:
        wrong = [name for name in index.ids() if name not in truth]
        more = {"mirror": True, "instances": 2, "negatives": scenes.logos["orbido"]}
        for query, ids, options in (
            (logo, index.ids(), more),
            (logo, [min(truth)], {}),
            (logo, wrong[:1], {}),
        ):
            hits = index.search(query, ids=ids, **options)
            assert sorted(found(hits)) == sorted(ids)
            assert {hit.id: hit.box for hit in hits if hit.match} == {
                name: pytest.approx(box, abs=25) for name, box in truth.items() if name in ids
            }


def test_the_chance_level_is_that_of_the_whole_index(toy_index):
    index = toy_index({str(n): dotted(n) for n in range(8)})
    assert [total_area(context_of(index, dotted(0), ids=ids).collection) for ids in (None, "0")] == [8, 8]


def test_an_index_in_format_1_takes_ids(tmp_path):
    scene, large = draw_scene(0, ["volpek"]), "/format-1-files/large.png"
    with Index.open(shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1-files", tmp_path / "old")) as index:
        (hit,) = index.search(scene.image, scene.boxes["volpek"], ids=large)
    assert (hit.id, hit.match) == (large, True)
