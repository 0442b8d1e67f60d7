"""Shards, as folders and behind servers, give what one index of the same pictures gives."""

import numpy as np
import pytest
from server.clients import TOKEN

from gridsearch_core import Index, Shards, Stored
from gridsearch_core.demo import write_collection
from gridsearch_core.indexing import transfer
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
    if request.param == "thorough":  # which has all stages of `learned`
        changes = request.getfixturevalue("tiny_learned")()["index"]
    folder, photos = tmp_path_factory.mktemp("split"), sorted(sample.photos.iterdir())
    whole = Index.create(folder / "whole", {"extends": request.param, "index": {"size": 400} | changes})
    whole.add(photos, metadata={str(path): {"odd": number % 2} for number, path in enumerate(photos)})
    whole.split(parts := [folder / name for name in "abc"])
    return whole, parts


def assert_same(shards, whole, *query, **options):
    found, wanted = ([hit for hit in each.search(*query, **options) if hit.match] for each in (shards, whole))
    assert any(not hit.is_query for hit in wanted)
    assert [hit.id for hit in found] == [hit.id for hit in wanted]
    assert [hit.box for hit in found] == [pytest.approx(hit.box, abs=0.1) for hit in wanted]
    assert [hit.confidence for hit in found] == pytest.approx([hit.confidence for hit in wanted], abs=1e-3)
    # The scorers' own scores rest on the statistics of the whole collection.
    options["config"] = {"search": {"rerankers": []}}
    found, wanted = (each.search(*query, **options)[0] for each in (shards, whole))
    assert (found.id, found.score) == (wanted.id, pytest.approx(wanted.score, rel=1e-4))


def test_shards_give_exactly_the_hits_of_one_index_of_their_segments(split, sample, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "_SMALL", 10**6)  # so that merging copies each segment as it is
    parts = sorted(split[1], key=lambda part: -Snapshot.latest(part).manifest.segments[0].arrays.size)
    with Index.create_merged(tmp_path / "merged", parts) as merged, Shards.open(parts) as shards:
        assert merged.info().segments == 3
        for logo in sample.logos.values():
            hits = shards.search(logo)
            assert len(hits) > 3 and hits == merged.search(logo)


def test_folders_and_servers_give_the_whole_index_s_hits(split, sample, serve):
    whole, parts = split
    urls = [str(serve(Index.open(part), token=TOKEN).base_url) for part in parts]
    logo, other = sample.logos["volpek"], sample.logos["orbido"]
    with Shards.open(parts) as local, Shards.open([parts[0], *urls[1:]], token=TOKEN) as mixed:
        for options in ({}, {"where": {"odd": 0}}, {"negatives": other}):
            hits, remote = (shards.search(logo, score_maps=True, **options) for shards in (local, mixed))
            assert_same(local, whole, logo, **options)
            assert remote == hits and not remote.missing
            assert all(
                np.array_equal(a.score_map.values, b.score_map.values) for a, b in zip(remote, hits, strict=True)
            )
    with Shards.open(urls, token=TOKEN) as remote:
        best = remote.search(logo)[0]
        assert_same(remote, whole, Stored(best.id), best.box)
        assert np.array_equal(remote.preview(best.id, 50, best.box).pixels, whole.preview(best.id, 50, best.box).pixels)
        assert remote.pictures(2, 5) == whole.pictures(2, 5) and remote.metadata_values("odd") == {"0": 5, "1": 4}
        assert (remote.info().features, remote.presets()) == (whole.info().features, whole.presets())
