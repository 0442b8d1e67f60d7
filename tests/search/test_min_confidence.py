from dataclasses import replace

import pytest
from toys import with_words

from gridsearch_core import InputError, search_batch
from gridsearch_core.search.ranking import Ranking

QUERY = with_words(1, 2, 3)


@pytest.fixture
def sure(monkeypatch):
    """Gives the pictures these confidences, in the order in which they were added."""

    def prepare(confidences):
        def best(*arguments, plain=Ranking.best):
            own = [replace(one, confidence=confidences[one.picture]) for one in plain(*arguments)]
            return [replace(one, match=one.confidence >= 0.5) for one in own]

        monkeypatch.setattr(Ranking, "best", best)

    return prepare


@pytest.mark.parametrize(("least", "count"), [(None, 2), (0.5, 2), (0.3, 3), (0, 4), (0.8, 1), (1, 0)])
def test_the_threshold_decides_matches_and_completeness(toy_index, sure, least, count):
    index = toy_index(dict.fromkeys("abcd", QUERY))
    sure([0.1, 0.9, 0.3, 0.6])
    for options in ({}, {"ids": list("abcd")}):
        hits = index.search(QUERY, min_confidence=least, **options)
        assert [hit.match for hit in hits] == [True] * count + [False] * (4 - count)
    assert {hit.id for hit in index.search(QUERY, min_confidence=least) if hit.match} == set("bdca"[:count])
    finding = search_batch(index, {"fox": QUERY}, min_confidence=least).queries["fox"]
    assert (finding.totals.pictures, [hit.id for hit in finding.guesses]) == (count, list("bdca"[count:]))


def test_a_lower_threshold_widens_the_search(toy_index, sure):
    index = toy_index()
    index.add_images((f"{number:03}", QUERY) for number in range(200))
    sure([0.3] * 200)
    assert index.search(QUERY).complete
    assert not index.search(QUERY, min_confidence=0.2).complete
    finding = search_batch(index, {"fox": QUERY}, min_confidence=0.2).queries["fox"]
    assert (len(finding.hits), finding.complete) == (200, True)
    finding = search_batch(index, {"fox": QUERY}, min_confidence=0.2, limit=170).queries["fox"]
    assert (len(finding.hits), finding.complete) == (170, False)


@pytest.mark.parametrize("least", [-0.1, 20, float("nan"), "0.2", True])
def test_a_threshold_is_a_number_from_0_to_1(toy_index, least):
    with pytest.raises(InputError, match="from 0 to 1"):
        toy_index().search(QUERY, min_confidence=least)
