"""Shards, as folders and behind servers, give what the index that they were split from gives."""

import numpy as np
import pytest
from server.clients import TOKEN

from gridsearch_core import Index, Shards, Stored
from gridsearch_core.demo import write_collection


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp("sample"), 9)


@pytest.fixture(scope="module", params=["default", "paper", "vocabulary-tree", "products", "learned"])
def split(request, sample, tmp_path_factory):
    if request.param == "learned":
        request.getfixturevalue("torch")
    folder, photos = tmp_path_factory.mktemp("split"), sorted(sample.photos.iterdir())
    whole = Index.create(folder / "whole", {"extends": request.param, "index": {"size": 400}})
    whole.add(photos, metadata={str(path): {"odd": number % 2} for number, path in enumerate(photos)})
    whole.split(parts := [folder / name for name in "abc"])
    return whole, parts


def assert_same(found, wanted):
    assert wanted and {hit.id: hit.match for hit in found} == {hit.id: hit.match for hit in wanted}
    found = {hit.id: hit for hit in found}
    # Ties between neighbours are broken in the order of the pictures, which a split changes.
    for hit in (hit for hit in wanted if hit.match):
        assert found[hit.id].score == pytest.approx(hit.score, rel=0.1)
        assert found[hit.id].box == pytest.approx(hit.box, abs=8)


def test_folders_and_servers_give_the_whole_index_s_hits(split, sample, serve):
    whole, parts = split
    urls = [str(serve(Index.open(part), token=TOKEN).base_url) for part in parts]
    logo, other = sample.logos["volpek"], sample.logos["orbido"]
    with Shards.open(parts) as local, Shards.open([parts[0], *urls[1:]], token=TOKEN) as mixed:
        for options in ({}, {"where": {"odd": 0}}, {"negatives": other}):
            hits, remote = (shards.search(logo, score_maps=True, **options) for shards in (local, mixed))
            assert_same(hits, whole.search(logo, **options))
            assert remote == hits and not remote.missing
            assert all(
                np.array_equal(a.score_map.values, b.score_map.values) for a, b in zip(remote, hits, strict=True)
            )
    with Shards.open(urls, token=TOKEN) as remote:
        best = remote.search(logo)[0]
        assert_same(remote.search(Stored(best.id), best.box), whole.search(Stored(best.id), best.box))
        assert np.array_equal(remote.preview(best.id, 50, best.box).pixels, whole.preview(best.id, 50, best.box).pixels)
        assert remote.pictures(2, 5) == whole.pictures(2, 5) and remote.metadata_values("odd") == {"0": 5, "1": 4}
        assert (remote.info().features, remote.presets()) == (whole.info().features, whole.presets())
