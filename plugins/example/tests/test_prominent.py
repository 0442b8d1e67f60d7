from gridsearch_example import Prominent

from gridsearch_core.testing import check_reranker


def test_it_keeps_the_contract():
    check_reranker(Prominent)
