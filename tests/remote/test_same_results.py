"""Shards, as folders and behind servers, give what one index of the same pictures gives."""

import numpy as np
import pytest
import toys
from films import slides, write_video
from gridsearch_plugins.lib.geometry.fits import overlap_of
from remote.test_faults import opened, url_of
from server.clients import TOKEN
from toys import with_words

from gridsearch_core import Index, InputError, Shards, Stored, search_batch
from gridsearch_core.demo import write_collection
from gridsearch_core.indexing import transfer
from gridsearch_core.remote.client import Link
from gridsearch_core.store.snapshot import Snapshot


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp("sample"), 9)


@pytest.fixture(
    scope="module", params=["default", "paper", "vocabulary-tree", "products", "learned-patches", "thorough"]
)
def split(request, sample, tmp_path_factory):
    changes = {}
    if request.param == "learned-patches":
        request.getfixturevalue("torch")
        changes = {"features": {"patches": {"extractor": {"patches": 12, "query_patches": [4]}}}}
    if request.param == "thorough":  # which has all stages of `learned`. A random model would match by chance.
        request.getfixturevalue("torch")
    folder, photos = tmp_path_factory.mktemp("split"), sorted(sample.photos.iterdir())
    whole = Index.create(folder / "whole", {"extends": request.param, "index": {"size": 400} | changes})
    whole.add(photos, metadata={str(path): {"odd": number % 2} for number, path in enumerate(photos)})
    whole.split(parts := [folder / name for name in "abc"])
    return whole, parts


def matches(index, *query, **options):
    return [hit for hit in index.search(*query, **options) if hit.match]


def test_folders_give_exactly_the_hits_of_one_index_of_their_segments(split, sample, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "_SMALL", 10**6)  # so that merging copies each segment as it is
    parts = sorted(split[1], key=lambda part: -Snapshot.latest(part).manifest.segments[0].arrays.size)
    with Index.create_merged(tmp_path / "merged", parts) as merged, Shards.open(parts) as shards:
        assert merged.info().segments == 3
        for logo in sample.logos.values():
            hits = shards.search(logo)
            assert len(hits) > 3 and hits == merged.search(logo)


def test_servers_find_the_whole_index_s_matches(split, sample, serve, tmp_path):
    whole, parts = split
    empty = Index.create(tmp_path / "empty", like=parts[0])
    urls = [url_of(serve(index, token=TOKEN)) for index in (Index.open(parts[1]), Index.open(parts[2]), empty)]
    logo, other = sample.logos["volpek"], sample.logos["orbido"]
    best = whole.search(logo)[0]
    searches = [{}, {"where": {"odd": 0}}, {"negatives": other}, {"ids": whole.ids()[:5], "instances": 3}]
    with Shards.open([parts[0], *urls], token=TOKEN) as shards:
        for query, options in [*((logo, each) for each in searches), ((Stored(best.id), best.box), {})]:
            hits, wanted = shards.search(query, score_maps=True, **options), matches(whole, query, **options)
            boxes = {hit.id: hit.box for hit in hits if hit.match}
            assert any(not hit.is_query for hit in wanted) and boxes.keys() == {hit.id for hit in wanted}
            for hit in wanted:
                # The grid's own boxes rest on word counts, which shards take without the filter.
                assert overlap_of(boxes[hit.id], hit.box) > (0.5 if "where" in options else 0.8)
            assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
            assert hits[0].score_map.values.max() > 0 and not hits.missing
        assert np.array_equal(shards.preview(best.id, 50, best.box).pixels, whole.preview(best.id, 50, best.box).pixels)
        assert shards.pictures(2, 5) == whole.pictures(2, 5) and shards.metadata_values("odd") == {"0": 5, "1": 4}
        assert (shards.info().features, shards.presets()) == (whole.info().features, whole.presets())


def test_a_search_takes_four_small_requests_to_each_shard(scenes, scenes_index, serve, tmp_path, monkeypatch):
    with Index.open(scenes_index) as whole:
        whole.split(parts := [tmp_path / "one", tmp_path / "two"])
        some = whole.ids()[:3]
    urls, post, sizes = [url_of(serve(Index.open(part))) for part in parts], Link._post, []
    shards = Shards.open(urls)

    def counted(link, message, bulk):
        answer = post(link, message, bulk)
        sizes.append((link.name, len(message) + len(answer[1])))
        return answer

    monkeypatch.setattr(Link, "_post", counted)
    for options in (
        {},
        {"where": {"added": {">": "2001"}, "folder": scenes.photos}},
        {"ids": some},
        {"instances": None},
    ):
        sizes.clear()
        assert matches(shards, scenes.logos["volpek"], **options)
        for url in urls:
            own = [size for name, size in sizes if name == url]
            assert len(own) == 4 and sum(own) < 1e6


LABELS = {
    "a": {"shop": "North", "year": "1664", "array": 1},
    "b": {"shop": "north", "year": "soon", "tags": ["x", 2, True]},
    "c \udce9": {"shop": "SOUTH", "year": "2020"},
    "d": {"year": "2021", "only here": 0.5},
}
FILTERS = [
    {"shop": "north"},
    {"shop": "NORTH"},
    {"shop": ["south", "North"]},
    {"shop": {"!=": "north"}},
    {"shop": {">=": "o"}},
    {"shop": ">=n"},
    {"year": {">": "never"}},
    {"only here": 0.5},
    {"only here": {"!=": 0.5}},
    {"tags": 2},
    {"absent": 1},
    {"folder": "nowhere"},
]


def outcome(call):
    try:
        return call()
    except InputError as error:
        return str(error).partition(" on ")[0].partition(" in the index")[0]


def test_a_filter_means_the_same_however_its_values_are_spread(toy_index, serve, tmp_path):
    whole = toy_index()
    whole.add_images((name, with_words(*range(1, 2 + n)), own) for n, (name, own) in enumerate(LABELS.items()))
    whole.split(parts := [tmp_path / name for name in "1234"])
    shards = opened([parts[0], *(url_of(serve(Index.open(part, plugins=toys.PLUGINS))) for part in parts[1:])])
    query = with_words(1, 2, 3, 4)
    reads = [
        lambda index, where: index.search(query, where=where, top=3),
        lambda index, where: index.search(query, where=where, ids=["a", "d", "c \udce9"]),
        lambda index, where: index.pictures(1, 2, where=where),
        lambda index, where: search_batch(index, {"one": [query]}, where=where).searched,
    ]
    for where in [None, *FILTERS]:
        for read in reads:
            assert outcome(lambda: read(shards, where)) == outcome(lambda: read(whole, where)), where  # noqa: B023
    assert outcome(lambda: shards.search(query, ids=["a", "z"])) == "There is no picture 'z'"
    assert [shards.picture(name) for name in LABELS] == [whole.picture(name) for name in LABELS]


def test_folders_and_videos_are_found_in_any_shard(toy_index, serve, tmp_path, monkeypatch):
    whole, pictures = (
        toy_index(),
        {f"{folder}/{n}.png": with_words(n) for n, folder in enumerate(("a/x", "b/x", "c"), 1)},
    )
    whole.add([*toys.write_files(tmp_path, pictures), film := write_video(tmp_path / "film.avi", slides(3))])
    whole.split(parts := [tmp_path / name for name in "1234"])
    shards = opened([url_of(serve(Index.open(part, plugins=toys.PLUGINS))) for part in parts])
    monkeypatch.chdir(tmp_path / "a")
    for folder in ("x", "C", "../b", tmp_path):
        assert shards.pictures(where={"folder": folder}) == whole.pictures(where={"folder": folder})
    assert shards.picture("x/1.png") == whole.picture("x/1.png") and "x/2.png" not in shards
    monkeypatch.chdir(tmp_path / "c")
    with pytest.raises(InputError, match="'x' could be"):
        shards.pictures(where={"folder": "x"})
    frame, config = Stored(whole.picture(film).id), {"search": {"rerankers": ["worst_first"]}}
    far, near = ([hit for hit in each.search(frame, config=config) if hit.video] for each in (shards, whole))
    assert far == near and far[0].end and [hit._track for hit in far] == [hit._track for hit in near]
    assert (shards.info().videos, shards.info().frames) == (1, whole.info().frames)
