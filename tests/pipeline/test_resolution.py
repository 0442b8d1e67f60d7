"""Large pictures are read in tiles, and no user sees them."""

import numpy as np
import pytest
from PIL import ImageFilter, ImageOps
from plugins.presets.test_presets import overlap
from toys import Dots, context_of, dotted, with_words

from gridsearch_core import Index, compare
from gridsearch_core.demo import draw_logo, draw_scene
from gridsearch_core.pipeline.resolution import Resolution, _cores, in_tiles
from gridsearch_core.plugin import Features, Points

SIZE = (1950, 1300)  # tiles meet at multiples of 650
PLACES = {"marelune": (1500, 200, 1570, 270), "orbido": (540, 592, 760, 707), "volpek": (0, 0, 1400, 1400)}


@pytest.mark.parametrize(
    ("size", "detail", "picture", "longest"),
    [
        (None, 1, (48, 48), 800),
        (None, 1, (800, 600), 800),
        (None, 1, (1080, 1920), 1920),
        (None, 1, (4000, 3000), 2000),
        (None, 1, (1080, 18000), 9000),
        (None, 2, (4000, 3000), 4000),
        (None, 0.5, (4000, 3000), 1000),
        (None, 2, (16000, 8000), 8000),
        (None, 1, (200_000, 10), 65_000),
        (640, 1, (4000, 3000), 640),
        (640, 1, (48, 48), 640),
    ],
)
def test_the_working_size_follows_the_picture_unless_it_is_set(size, detail, picture, longest):
    assert Resolution(size, detail).longest(*picture) == longest


@pytest.mark.parametrize(
    ("settings", "working"),
    [({"size": 400}, [400, 300]), ({"size": None}, [1600, 1200]), ({"size": None, "detail": 0.5}, [800, 600])],
)
def test_an_index_works_at_that_size_and_answers_in_the_picture_s_own(toy_index, settings, working):
    index = toy_index({"large": np.pad(np.ones((8, 8, 3), np.uint8), ((0, 1192), (0, 1592), (0, 0)))}, index=settings)
    assert context_of(index, with_words(1)).collection.fields["words"].sizes.tolist() == [working]
    assert index.picture("large").size == (1600, 1200)


@pytest.mark.parametrize("shape", [(600, 800), (801, 801), (1300, 1950), (5000, 90), (1, 3000)], ids=str)
def test_tiles_give_every_small_feature_once_and_none_is_large(shape):
    pixels, seen = dotted(0, 1500, shape=shape), []
    mask = np.random.default_rng(1).random(shape) < 0.5

    def find(tile, own_mask):
        seen.append(tile.shape[0] * tile.shape[1])
        found = Dots().extract(tile * own_mask[..., None], None, False)
        return Features(Points(found.points.xy, found.points.scale / 100, found.points.angle), found.vectors)

    found, wanted = in_tiles(find, pixels, mask), Dots().extract(pixels * mask[..., None], None, False)
    order = np.lexsort(found.points.xy.T)
    np.testing.assert_array_equal(found.points.xy[order], wanted.points.xy)
    np.testing.assert_array_equal(found.vectors[order], wanted.vectors)
    assert max(seen) < 1000 * 1000


def test_a_busy_part_does_not_starve_the_rest():
    pixels = dotted(0, 600, shape=SIZE[::-1])
    pixels[:300, :300, 0] = 200

    def strongest(tile, _):
        found = Dots().extract(tile, None, False)
        return found[np.argsort(-found.vectors[:, 0].astype(int), kind="stable")[:50]]

    points = in_tiles(strongest, pixels, None).points
    counts = np.histogram2d(*points.xy[points.scale == 2].T, (3, 2), [(0, SIZE[0]), (0, SIZE[1])])[0]
    assert counts.min() > 30 and counts.max() <= 50


@pytest.fixture(scope="module")
def large():
    """A small logo and one where four tiles meet."""
    picture = draw_scene(0).image.filter(ImageFilter.GaussianBlur(1)).resize(SIZE)
    for name in ("marelune", "orbido"):
        x0, y0, x1, y1 = PLACES[name]
        picture.paste(draw_logo(name).resize((x1 - x0, y1 - y0)), (x0, y0))
    return picture


@pytest.fixture(scope="module")
def index(tmp_path_factory, large):
    with Index.create(tmp_path_factory.mktemp("large")) as index:
        index.add_image("large", large)
        index.add_image("filled", draw_logo("volpek").resize((1400, 1400)))
        index.add_image("usual", draw_scene(1).image)
        yield index


@pytest.mark.parametrize("logo", PLACES, ids=["small", "on a seam", "filling the picture"])
def test_an_object_gives_one_hit_with_one_box(index, logo):
    assert (650, 650, 1300, 1300) in _cores(*SIZE[::-1])
    (hit,) = (hit for hit in index.search(draw_logo(logo), instances=10) if hit.match)
    assert hit.id == ("filled" if logo == "volpek" else "large")
    assert overlap(hit.box, PLACES[logo]) > 0.8


def test_a_large_query_finds_its_whole_picture_and_a_small_box_in_it_the_object(index, large):
    for box in (None, PLACES["marelune"]):
        (hit,) = (hit for hit in index.search(ImageOps.scale(large, 2), box and np.multiply(box, 2)) if hit.match)
        assert (hit.id, hit.is_query) == ("large", False)
        assert overlap(hit.box, box or (0, 0, *SIZE)) > 0.8


def test_a_comparison_finds_a_small_object_in_a_large_picture(large):
    found = compare(draw_logo("marelune"), large)
    assert found.match and overlap(found.box, PLACES["marelune"]) > 0.8
