import numpy as np
from toys import dotted, with_words

SEARCH = {"scorers": [{"use": "mutual_information", "field": "words", "sigma": 1}], "rerankers": ["ransac"]}


def test_agreeing_matches_beat_more_matches_that_do_not(toy_index):
    query = dotted(0, 30, shape=(40, 40))
    query[query[..., 0] > 0, 0] = np.arange(1, 31)
    moved = with_words()
    moved[20:50, 50:90] = query[:30]
    scattered = dotted(1, 30)
    scattered[scattered[..., 0] > 0, 0] = np.random.default_rng(0).permutation(30) + 1
    index = toy_index(
        {"moved": moved, "scattered": scattered}, index={"fields": {"words": {"cell": None}}}, search=SEARCH
    )
    before = index.search(query, negatives=with_words(99), config={"search": {"rerankers": []}})
    after = index.search(query, negatives=with_words(99))
    assert [hit.id for hit in before] == ["scattered", "moved"]
    assert [(hit.id, hit.match) for hit in after] == [("moved", True), ("scattered", False)]
    assert len(after[0].pairs) >= 0.8 * np.count_nonzero(moved[..., 0])  # close neighbours may count once
    np.testing.assert_allclose(after[0].transform, [[1, 0, 50], [0, 1, 20], [0, 0, 1]], atol=0.05)
    short = {"negatives": with_words(99), "config": {"search": {"rerankers": [{"use": "ransac", "top": 1}]}}}
    assert not any(hit.match for hit in index.search(query, **short))
    assert [hit.id for hit in index.search(query, ids=index.ids(), **short) if hit.match] == ["moved"]


def test_a_query_that_shares_no_word_finds_nothing(toy_index):
    assert toy_index({"a": with_words(1)}, search=SEARCH).search(with_words(2)) == []
