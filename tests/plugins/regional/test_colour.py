import colorsys
import math
from collections import Counter

import cv2
import numpy as np
import pytest
from gridsearch_plugins.regional.colour_histogram import ColourHistogram
from toys import context_of

from gridsearch_core import Index
from gridsearch_core.demo import draw_scene
from gridsearch_core.plugin import Grid

PALETTE = np.uint8([(0, 0, 0), (0, 200, 0), (0, 0, 220), (0, 150, 150), (220, 5, 10), (128, 128, 120), (250, 250, 250)])
COLOUR = {"use": "colour_information", "field": "colour"}


def mottled(seed, colours=7, shape=(64, 96)):
    patches = np.random.default_rng(seed).integers(colours, size=(shape[0] // 4 + 1, shape[1] // 4 + 1))
    return PALETTE[patches.repeat(4, 0).repeat(4, 1)[: shape[0], : shape[1]]]


def counts_of(pixels):
    counts = Counter()
    for rgb, count in Counter(map(tuple, pixels.reshape(-1, 3).tolist())).items():
        hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in rgb))
        counts[12 + int(3 * value) if saturation < 0.25 or value < 0.19 else round(12 * hue) % 12] += count
    return counts


def intersection(one, other):
    one, other = (Counter({key: n / each.total() for key, n in each.items()}) for each in (one, other))
    return (one & other).total() / (one | other).total()


def test_a_cell_holds_the_share_of_each_colour():
    pixels, expected = mottled(0, shape=(30, 41)), {}
    rows = ColourHistogram(cell=16, min_share=0.1).bundle(pixels, None, None, Grid(41, 30, 16))
    for cell in range(6):
        counts = counts_of(pixels[cell // 3 * 16 :, cell % 3 * 16 :][:16, :16])
        expected |= {(cell, term): n / 256 for term, n in counts.items() if n > 0.1 * counts.total()}
    assert dict(zip(zip(rows.cell, rows.term, strict=True), rows.weight, strict=True)) == pytest.approx(expected)


@pytest.mark.parametrize("negatives", [[mottled(8)], []])
@pytest.mark.parametrize("after_words", [False, True])
def test_cells_score_by_equations_2_to_5(toy_index, negatives, after_words):
    pictures = {str(seed): mottled(seed, 4 + seed) for seed in range(3)}
    index = toy_index(pictures, index={"fields": {"colour": {"use": "colour_histogram", "cell": 8, "min_share": 0}}})
    query, words = mottled(7, 5), [{"use": "votes", "field": "words"}] * after_words
    colour = COLOUR | {"sigma": 0.5, "prior": 0.2, "weight": 3}
    context, numbers = context_of(index, query, [*words, colour], negatives=negatives), np.arange(3)
    before = context_of(index, query, words).scores.grids(numbers)[0] if after_words else np.zeros(3 * 96)
    positive, negative = counts_of(query), sum(map(counts_of, negatives or pictures.values()), Counter())
    expected = []
    for number, y, x in np.ndindex(3, 8, 12):
        own = counts_of(pictures[context.collection.id(number)][8 * y : 8 * y + 8, 8 * x : 8 * x + 8])
        ratio = math.exp(-(intersection(own, positive) - intersection(own, negative)) / (2 * 0.5**2))
        expected.append(-3 * math.log(0.2 + 0.8 * ratio))
    expected = np.where(before > 0, expected, 0) if after_words else expected
    np.testing.assert_allclose(context.scores.grids(numbers)[0] - before, expected, atol=1e-4)


@pytest.mark.parametrize(("preset", "scorer"), [("paper", "mutual_information"), ("default", "match_information")])
def test_it_separates_objects_that_differ_only_in_colour(tmp_path, preset, scorer):
    noise = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((120, 120)), (0, 0), 3)
    inks = {"red": (255, 0, 0), "green": (0, 130, 0), "blue": (0, 80, 255)}  # all of grey value 76
    objects = {name: np.where(noise[..., None] > 0, ink, 255).astype(np.uint8) for name, ink in inks.items()}
    config = {"extends": preset, "index": {"size": 240, "fields": {"colour": {"use": "colour_histogram"}}}}
    words = {"use": scorer, "field": "words"}
    with Index.create(tmp_path, config, threads=1) as index:
        for seed in range(8):  # what a feature matches by chance is judged by the rest of the collection
            index.add_image(f"scene {seed}", draw_scene(seed).image)
        for name, pixels in objects.items():
            index.add_image(name, np.pad(pixels, ((48, 72), (72, 48), (0, 0)), constant_values=255))
        for name, pixels in objects.items():
            alone, both = (
                index.search(pixels, top=3, config={"search": {"min_size": 120, "scorers": scorers, "rerankers": []}})
                for scorers in ([words], [words, COLOUR])
            )
            assert {hit.id for hit in alone} == objects.keys()
            gains = {hit.id: hit.score - next(each.score for each in alone if each.id == hit.id) for hit in both}
            assert gains.pop(name) > max(gains.values()) + 10
            assert [hit.score for hit in alone] == pytest.approx([alone[0].score] * 3, rel=0.01)
            assert both[0].id == name
