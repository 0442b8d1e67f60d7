"""Finding lines of lettering, and laying one over another."""

import itertools

import numpy as np
import pytest
from gridsearch_plugins.lib.matching.elastic import ASIDE, BEND, SPAN, UP, follow
from gridsearch_plugins.lib.vision.lettering import COLUMN, LETTERS, lines_of
from PIL import Image, ImageDraw, ImageFont, ImageOps


def plain_follow(ours, theirs, weights, reach):
    """For one hit: the best sum, with its correlations and places."""
    places = np.array(list(itertools.product(range(ASIDE - reach, ASIDE + reach + 1), range(2 * UP + 1))))
    steps, height, width = abs(places[:, None] - places), ours.shape[1], SPAN * COLUMN
    bends = np.where(steps.max(axis=2) <= 1, BEND * steps.sum(axis=2), np.inf)

    def correlation(start, x, y):
        a, b = ours[..., start : start + width], theirs[:, y : y + height, start + x : start + x + width]
        return (a * b).sum() / np.sqrt((1 + (a * a).sum()) * (1 + (b * b).sum()))

    table = np.array([[correlation(COLUMN * window, *place) for place in places] for window in range(len(weights))])

    def best_path(table):
        sums, paths = weights[0] * table[0], np.arange(len(places))[:, None]
        for weight, row in zip(weights[1:], table[1:], strict=True):
            paths = np.column_stack([paths[(sums - bends).argmax(axis=1)], np.arange(len(places))])
            sums = (sums - bends).max(axis=1) + weight * row
        path = paths[sums.argmax()]
        return sums.max(), table[np.arange(len(path)), path], places[path]

    return max(best_path(table), best_path(-table), key=lambda found: found[0])


@pytest.mark.parametrize("seed", range(6))
def test_following_agrees_with_the_plain_version(seed):
    random = np.random.default_rng(seed)
    windows, height, reach = random.integers(1, 9), random.integers(2, 8), (ASIDE - 1, 3)[seed % 2]
    width = (windows + SPAN - 1) * COLUMN
    ours = random.normal(size=(2, height, width)).astype(np.float32)
    theirs = random.normal(size=(3, 2, height + 2 * UP, width + 2 * ASIDE)).astype(np.float32)
    theirs[1, :, 1 : 1 + height, ASIDE + 2 : ASIDE + 2 + width] = -3 * ours
    weights = random.uniform(0.2, 2, windows)
    merits, correlations, places = follow(ours, theirs, weights, reach)
    assert places[1].tolist() == [[ASIDE + 2, 1]] * windows
    for hit in range(3):
        merit, correlation, place = plain_follow(ours, theirs[hit], weights, reach)
        assert merits[hit] == pytest.approx(merit, abs=1e-4)
        assert correlations[hit] == pytest.approx(correlation, abs=1e-4)
        assert places[hit].tolist() == place.tolist()


@pytest.mark.parametrize("turn", [0, 7, -7])
@pytest.mark.parametrize("inverted", [False, True])
def test_a_word_under_an_emblem_is_found_in_its_place(turn, inverted):
    picture, font = Image.new("L", (400, 300), 220), ImageFont.load_default(64)
    ImageDraw.Draw(picture).text((200, 220), "HARBOUR", 30, font, "mm", stroke_width=1)
    x0, y0, x1, y1 = picture.rotate(turn, Image.BICUBIC, fillcolor=220).point(lambda tone: tone < 125).getbbox()
    ImageDraw.Draw(picture).ellipse((140, 30, 260, 150), 30)
    picture = picture.rotate(turn, Image.BICUBIC, fillcolor=220)
    (line,) = lines_of(np.array(ImageOps.invert(picture) if inverted else picture))
    rows, length = line.strip.shape
    x, y, _ = line.to_pixels @ [[0, length] * 2, np.repeat([LETTERS.start, rows + LETTERS.stop], 2), [1] * 4]
    assert (x.min(), y.min(), x.max(), y.max()) == pytest.approx((x0, y0, x1, y1), abs=8)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2), (40, 40), (300, 400)])
def test_neither_a_flat_picture_nor_noise_has_lettering(shape):
    assert lines_of(np.full(shape, 90, np.uint8)) == []
    assert lines_of(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) == []
