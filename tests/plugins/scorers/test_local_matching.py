import numpy as np
import pytest
from toys import context_of, dotted, make_index

from gridsearch_core import ConfigError

PICTURES = {str(seed): dotted(seed, 40, words=255) for seed in range(6)}
QUERIES, NEGATIVE = [dotted(20, 5, words=255), dotted(21, 3, words=255)], dotted(22, 9, words=255)
BLANK = np.zeros_like(NEGATIVE)
COUNT, SIGMA, PRIOR, PENALTY = 4, 0.1, 0.1, 0.25


def vectors_of(*pictures):
    return np.concatenate([pixels[pixels[..., 0] > 0][:, :2] for pixels in pictures]).astype(float)


def squared(some, others):
    return np.square(some[:, None] - others).sum(axis=2)


STORED = vectors_of(*PICTURES.values())
OWNER = np.arange(len(PICTURES)).repeat(40)
DISTANCES = squared(vectors_of(*QUERIES), STORED)
NEAREST = DISTANCES.argsort(axis=1)[:, :COUNT]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """Every word is probed, so the search is exact."""
    quantizer = {"use": "raw_descriptors", "words": 8, "query_words": 8}
    return make_index(tmp_path_factory.mktemp("raw"), PICTURES, index={"features": {"dots": {"quantizer": quantizer}}})


def totals(context):
    cells, starts = context.scores.grids(np.arange(len(PICTURES)))
    by_id = dict(zip(map(context.collection.id, context.collection), np.add.reduceat(cells, starts[:-1]), strict=True))
    return [by_id[name] for name in PICTURES]


def test_distances_and_decoding_are_exact(index):
    field = context_of(index, QUERIES).collection.fields["words"]
    codes = field.quantizer.encode(vectors_of(QUERIES[0])[:1].astype(np.uint8), field.model, True)
    found = np.concatenate(
        [field.quantizer.distances(codes.payload, each, field.model) for each in field.lists(codes.term)]
    )
    assert sorted(found) == sorted(DISTANCES[0])
    rows = field.postings(codes.term)
    assert sorted(field.quantizer.decode(field.codes(rows.picture, rows.row), field.model).tolist()) == sorted(
        STORED.tolist()
    )


def test_a_feature_votes_once_for_each_picture_among_its_neighbours(index):
    context = context_of(index, QUERIES, [{"use": "neighbour_votes", "field": "words", "neighbours": COUNT}])
    assert totals(context) == [sum(picture in OWNER[own] for own in NEAREST) for picture in range(len(PICTURES))]
    assert [len(matches.row) for matches in context.scores.matches] == [5 * COUNT, 3 * COUNT]


@pytest.mark.parametrize("negatives", [[NEGATIVE, BLANK], []])
def test_a_feature_scores_by_its_nearest_positive_and_negative(index, negatives):
    options = {"neighbours": COUNT, "sigma": SIGMA, "prior": PRIOR, "penalty": PENALTY}
    scorer = {"use": "neighbour_information", "field": "words", **options}
    context = context_of(index, [BLANK, *QUERIES], [scorer], negatives=negatives)
    last = np.sort(DISTANCES, axis=1)[:, COUNT - 1]
    to_negative = squared(STORED, vectors_of(NEGATIVE)).min(axis=1) if negatives else last[DISTANCES.argmin(axis=0)]
    width = 2 * SIGMA**2 * np.square(vectors_of(*QUERIES)).sum(axis=1).mean()
    scores = -np.log(PRIOR + (1 - PRIOR) * np.exp((DISTANCES.min(axis=0) - to_negative) / width))
    scores[~np.isin(np.arange(len(STORED)), NEAREST)] = -PENALTY
    np.testing.assert_allclose(totals(context), np.bincount(OWNER, scores), atol=1e-3)
    assert sum(len(matches.row) for matches in context.scores.matches) == np.count_nonzero(scores > 1e-9)


@pytest.mark.parametrize("scorer", ["neighbour_votes", "neighbour_information"])
def test_plain_words_are_refused(toy_index, scorer):
    with pytest.raises(ConfigError, match="distances"):
        toy_index(search={"scorers": [{"use": scorer, "field": "words"}]})
