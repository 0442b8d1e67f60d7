import numpy as np
import pytest
from PIL import Image

from gridsearch_core import Index, QueryError
from gridsearch_core.demo import LOGO_NAMES, draw_logo, write_collection

PIPELINES = {
    "default": {"extends": "default"},
    "paper": {"extends": "paper"},
    "hash bits": {
        "extends": "default",
        "index": {"features": {"sift": {"quantizer": {"use": "hash_bits", "table_bits": 8}}}},
        "search": {"rerankers": ["verification"]},
    },
}
BLANK = np.full((60, 80, 3), 128, np.uint8)


@pytest.fixture(scope="session")
def logo_scenes(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp("logo-scenes"), count=10)


@pytest.fixture(scope="session", params=PIPELINES)
def pipeline(request):
    return request.param


@pytest.fixture(scope="session")
def logo_index(pipeline, logo_scenes, tmp_path_factory):
    with Index.create(tmp_path_factory.mktemp("logo-index"), PIPELINES[pipeline]) as index:
        index.add(logo_scenes.photos)
        yield index


def area(box):
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def shared(one, other):
    return area([*np.maximum(one[:2], other[:2]), *np.minimum(one[2:], other[2:])])


def overlap(one, other):
    return shared(one, other) / (area(one) + area(other) - shared(one, other))


@pytest.mark.parametrize("logo", LOGO_NAMES)
def test_the_logos_are_found_and_boxed(pipeline, logo_index, logo_scenes, logo):
    truth, hits = logo_scenes.truth[logo], logo_index.search(logo_scenes.logos[logo])
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert hits[0].id in truth
    assert hits[0].match
    if pipeline == "paper":
        # The grid's own box is loose, because an empty cell costs nothing.
        assert shared(hits[0].box, truth[hits[0].id]) > 0.6 * area(truth[hits[0].id])
        assert area(hits[0].box) < 0.8 * area((0, 0, *hits[0].size))
    else:
        assert {hit.id for hit in hits[: len(truth)]} == truth.keys()
        assert min(overlap(hit.box, truth[hit.id]) for hit in hits[: len(truth)]) > 0.6


def test_transforms_and_pairs_are_in_the_pixels_of_the_users_pictures(logo_index, logo_scenes):
    path, box = next(iter(logo_scenes.truth[LOGO_NAMES[0]].items()))
    with Image.open(path) as image:
        hit = logo_index.search(image.resize((1600, 1200)), box=tuple(2 * edge for edge in box))[0]
    pairs, centre = np.array(hit.pairs), np.add(box[:2], box[2:]) / 2
    assert hit.id == path
    np.testing.assert_allclose(np.array(hit.transform) @ [*2 * centre, 1], [*centre, 1], atol=3)
    assert np.median(abs(pairs[:, :2] / 2 - pairs[:, 2:])) < 2


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_feature_takes_at_most_32_bytes(tmp_path, preset):
    # Noise is rich in features, so a few pictures outweigh the fixed cost of a file.
    for seed in range(6):
        noise = np.random.default_rng(seed).integers(0, 256, (150, 200), np.uint8)
        Image.fromarray(noise).save(tmp_path / f"{seed}.png")
    with Index.create(tmp_path / "index", preset) as index:
        index.add(tmp_path)
        info = index.info()
    on_disk = sum(path.stat().st_size for path in index.path.iterdir())
    assert info.index_bytes == on_disk - info.vocabulary_bytes - info.kept_bytes
    assert info.index_bytes <= 32 * info.features


def test_an_empty_or_blank_index_finds_nothing_until_it_has_features(pipeline, tmp_path):
    logo = draw_logo(LOGO_NAMES[0])
    with Index.create(tmp_path, {"extends": PIPELINES[pipeline], "index": {"size": 256}}) as index:
        assert index.search(logo) == []
        index.add_image("blank", BLANK)
        assert index.search(logo) == []
        index.add_image("logo", logo)
        assert [hit.id for hit in index.search(logo)] == ["logo"]
        assert [hit.id for hit in index.search([BLANK, logo], negatives=BLANK)] == ["logo"]
        with pytest.raises(QueryError, match="no features"):
            index.search(BLANK)
        index.remove("logo")
        assert index.search(logo) == []
        index.remove("blank")
        assert index.search(logo) == []
