import math
from collections import Counter

import numpy as np
import pytest
from toys import context_of, dotted, histogram, make_index, with_words

CELLS = [8, 16, 24, 32, None]
SIGMA, PRIOR = 0.2, 0.1


def picture(seed, count=150, words=40):
    pixels = dotted(seed, count, words)
    pixels[..., 2] = pixels[..., 0]
    return pixels


PICTURES = {str(seed): picture(seed) for seed in range(6)} | {"unrelated": with_words(200)}
POSITIVES, NEGATIVES = [picture(10, 25, 20), picture(11, 9, 20)], [picture(12, 30), picture(13, 10)]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """Each histogram is stored twice: as a row for each feature, and as weighted rows made from the pixels."""
    fields = {f"words{cell}": {"use": "visual_words", "features": "dots", "cell": cell} for cell in CELLS}
    fields |= {f"blues{cell}": {"use": "blues", "cell": cell} for cell in CELLS}
    index = make_index(tmp_path_factory.mktemp("cells"), {"gone": picture(9), **PICTURES}, index={"fields": fields})
    index.remove("gone")
    return index


def mean_histogram(pictures):
    return Counter({word: n / len(pictures) for word, n in sum(map(histogram, pictures), Counter()).items()})


def intersection(one, other):
    """Equation 2."""
    return (one & other).total() / (one | other).total()


def cell_score(to_positive, to_negative, sigma):
    """Equations 3, 5 and 4."""
    ratio = math.exp(-((1 - to_negative) - (1 - to_positive)) / (2 * sigma**2))
    return math.log(1 / (PRIOR + ratio * (1 - PRIOR)))


def check(index, field, cell, positives, negatives, score_of, sigma=SIGMA):
    scorer = {"use": "mutual_information", "field": f"{field}{cell}", "sigma": sigma, "prior": PRIOR}
    context = context_of(index, positives, [scorer], negatives=negatives)
    names, side = [context.collection.id(number) for number in context.scores.candidates], cell or 96
    assert set(names) == PICTURES.keys() - {"unrelated"}
    expected = [
        score_of(histogram(PICTURES[name][y : y + side, x : x + side]))
        for name in names
        for y in range(0, 64, side)
        for x in range(0, 96, side)
    ]
    np.testing.assert_allclose(context.scores.grids(context.scores.candidates)[0], expected, atol=1e-5)


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("field", ["words", "blues"])
@pytest.mark.parametrize(("examples", "sigma"), [(1, SIGMA), (2, SIGMA), (1, None)])
def test_cells_score_as_the_paper_says(index, field, cell, examples, sigma):
    positive, negative = mean_histogram(POSITIVES[:examples]), mean_histogram(NEGATIVES[:examples])

    def score_of(own):
        width = sigma or 1 / (2 * math.sqrt(positive.total()))
        return cell_score(intersection(own, positive), intersection(own, negative), width)

    check(index, field, cell, POSITIVES[:examples], NEGATIVES[:examples], score_of, sigma)


@pytest.mark.parametrize("cell", CELLS)
def test_without_negatives_a_cell_must_beat_chance_in_the_collection(index, cell):
    positive, everything = histogram(POSITIVES[0]), sum(map(histogram, PICTURES.values()), Counter())
    chance = sum(everything[word] for word in positive) / everything.total()

    def score_of(own):
        shared = min(own.total() * chance, positive.total())
        return cell_score(intersection(own, positive), shared / (own.total() + positive.total() - shared), SIGMA)

    check(index, "words", cell, POSITIVES[:1], [], score_of)


def test_matches_pair_the_features_that_share_a_word(toy_index):
    index = toy_index({"a": with_words(1, 2, 3, 2)})
    context = context_of(index, with_words(2, 9, 1), [{"use": "mutual_information", "field": "words"}])
    (matches,) = context.scores.matches
    weights = dict(zip(zip(matches.feature, matches.row, strict=True), matches.weight, strict=True))
    assert weights.keys() == {(0, 1), (0, 3), (2, 0)}
    assert weights[2, 0] > weights[0, 1]


def test_a_field_for_which_the_query_has_nothing_adds_nothing(toy_index):
    index = toy_index(PICTURES, index={"fields": {"colour": {"use": "blues", "cell": 8}}})
    scorers = [{"use": "mutual_information", "field": field} for field in ("words", "colour")]
    alone, both = (context_of(index, dotted(0), scorers[:count]).scores for count in (1, 2))
    np.testing.assert_allclose(both.grids(alone.candidates)[0], alone.grids(alone.candidates)[0], atol=1e-6)
