"""Slips that a new author makes, and what they are told."""

import numpy as np
import pytest
from toys import Red, Votes, dotted, plugin_of

from gridsearch_core import ConfigError, Index, PluginError, check_config, list_components
from gridsearch_core.cli import main
from gridsearch_core.plugin import Scores

SOURCE = """
from gridsearch_core.plugin import Reranker, hookimpl

class Mine(Reranker):
    strength: float = 1

    def needs(self):
        return set()

    def rerank(self, query, candidates, context):
        return list(candidates)

@hookimpl
def gridsearch_rerankers():
    return {"mine": Mine}
"""


@pytest.mark.parametrize(
    ("right", "wrong", "told"),
    [
        ("@hookimpl", "", "gridsearch_rerankers is not marked with @hookimpl"),
        (
            "gridsearch_rerankers",
            "gridsearch_reranker",
            "unknown hook 'gridsearch_reranker'; the hooks are gridsearch_",
        ),
        ("def needs", "def need", "did you mean 'needs'"),
        ("strength: float", "strength", "'strength = 1' has no type"),
        (": Mine}", ": Mine()}", "is an instance: give its class"),
    ],
)
def test_a_slip_in_a_file_is_named(tmp_path, right, wrong, told):
    (tmp_path / "mine.py").write_text(SOURCE.replace(right, wrong))
    with pytest.raises(PluginError, match=told):
        list_components([tmp_path / "mine.py"])


@pytest.mark.parametrize(
    ("search", "told"),
    [
        ({"rerankers": ["branch_and_bound"]}, "'branch_and_bound' is among the localizers"),
        ({"rerankers": [{"ransac": {"top": 2}}]}, "as in {use: NAME, OPTION: VALUE}"),
        ({"rerankers": ["query_expansion"]}, "needs transforms.*so try .*verification"),
    ],
)
def test_a_slip_in_a_pipeline_comes_with_its_remedy(search, told):
    with pytest.raises(ConfigError, match=told):
        check_config({"extends": "default", "search": search})


def test_a_quantizer_that_trains_gets_a_real_sample_by_default(toy_index):
    seen = []

    class Learning(Red):
        def train(self, sample, total, parallel):
            seen.append(len(sample))
            return {}

    changes = {"features": {"dots": {"quantizer": "learning"}}}
    toy_index({"a": dotted(0, count=40)}, plugins=[plugin_of("quantizer", learning=Learning)], index=changes)
    assert seen == [40]


def test_a_background_that_is_not_in_a_tuple_of_pairs_is_explained(toy_index):
    class Flat(Votes):
        def score(self, query, collection, so_far):
            own = super().score(query, collection, so_far)
            return Scores(own.field, own.picture, own.cell, own.value, (own.field, np.zeros(1)))

    plugins = [plugin_of("scorer", flat=Flat)]
    index = toy_index({"a": dotted(0)}, plugins=plugins, search={"scorers": [{"use": "flat", "field": "words"}]})
    with pytest.raises(PluginError, match=r"scorer 'flat' must return 'backgrounds' as pairs"):
        index.search(dotted(0))


def test_the_command_says_that_an_index_is_empty(tmp_path, capsys):
    Index.create(tmp_path).close()
    with pytest.raises(SystemExit, match="1"):
        main(["search", "logo.png", "--index", str(tmp_path)])
    assert "holds no pictures" in capsys.readouterr().err.replace("\n", " ")
