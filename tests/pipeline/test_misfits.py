"""In ordinary use, a wrong result or a bad fit is put down to the component that caused it."""

from dataclasses import replace

import numpy as np
import pytest
import toys
from pipeline.test_contracts import use_spoiled
from toys import dotted, plugin_of

from gridsearch_core import ConfigError, Index, PluginError
from gridsearch_core.plugin import Matches, RegionalFeature


def first(**changes):
    return lambda found: [replace(found[0], **changes)]


def with_matches(field=None, **changes):
    one = np.zeros(1, int)
    return lambda scores: replace(scores, matches=(Matches(field or scores.field, 0, one, one, one, one, **changes),))


@pytest.mark.parametrize(
    ("kind", "spoil", "expected"),
    [
        ("extractor", lambda r: replace(r, vectors=r.vectors[:, : 1 + len(r) % 2]), "vectors of one length"),
        ("scorer", lambda r: replace(r, field="words"), "'field' as a Field, but returned str"),
        ("scorer", lambda r: replace(r, matches=[]), "'matches' as a tuple, but returned list"),
        ("scorer", with_matches(field="words"), "Field, but returned str"),
        ("scorer", with_matches(priority=np.zeros(2)), r"'priority' as an array of numbers with shape \(1,\)"),
        ("localizer", first(box=(9, 0, 1, 5)), r"boxes as \(x0, y0, x1, y1\)"),
        ("reranker", first(transform=np.eye(3)[:2]), r"'transform' as an array of numbers with shape \(3, 3\)"),
        ("reranker", first(transform=np.eye(3).tolist()), "'transform' as an array.*list"),
        ("reranker", first(transform=np.eye(3) * np.nan), "finite 'transform'"),
        ("reranker", first(pairs=np.zeros((5, 2))), r"'pairs' as an array of numbers with shape \(any, 4\)"),
    ],
)
def test_a_wrong_result(toy_index, kind, spoil, expected):
    with pytest.raises(PluginError, match=f"'faulty' must return {expected}"):
        use_spoiled(toy_index, kind, spoil)


def test_payloads_of_two_types(toy_index):
    with pytest.raises(PluginError, match=r"quantizer 'faulty' or the .* payloads of one length and type"):
        use_spoiled(toy_index, "quantizer", lambda r: replace(r, payload=r.payload * 0.5) if len(r.term) % 2 else r)


def test_a_querys_vectors_are_as_long_as_the_stored_ones(toy_index):
    class Shorter(toys.Dots):
        def extract(self, pixels, mask, is_query):
            found = super().extract(pixels, mask, is_query)
            return replace(found, vectors=found.vectors[:, is_query:])

    plugins = [plugin_of("extractor", shorter=Shorter)]
    path = toy_index({"a": dotted(0)}, plugins=plugins, index={"features": {"dots": {"extractor": "shorter"}}}).path
    with pytest.raises(PluginError, match="extractor 'shorter' must return vectors of one length, but returned 2 and"):
        Index.open(path, plugins=[*toys.PLUGINS, *plugins]).search(dotted(0))


def test_scores_on_another_grid_are_not_added(toy_index):
    class Elsewhere(toys.Votes):
        def score(self, query, collection, so_far):
            return replace(so_far, field=collection.fields["fine"])

    index = toy_index(
        {"a": dotted(0)},
        plugins=[plugin_of("scorer", elsewhere=Elsewhere)],
        index={"fields": {"fine": {"use": "visual_words", "features": "dots", "cell": 4}}},
        search={"scorers": [{"use": use, "field": "words"} for use in ("votes", "elsewhere")]},
    )
    with pytest.raises(PluginError, match="'elsewhere' must return scores on the grid of the scorers before it"):
        index.search(dotted(0))


@pytest.mark.parametrize(
    ("method", "result", "expected"),
    [
        ("needs", ["matches"], "must return a set of strings from 'needs'"),
        ("provides", "words", "must return a set of strings from 'provides'"),
        ("provides", {"decoding"}, "provides decoding, so it must implement 'decode'"),
        ("sample_size", 1e3, "must return a count from 'sample_size'"),
        ("train", {"": np.zeros(1)}, "must return a model whose arrays have names"),
    ],
)
def test_a_wrong_declaration(toy_index, method, result, expected):
    class Faulty(toys.Red):
        pass

    setattr(Faulty, method, lambda *_: result)
    changes = {"features": {"dots": {"quantizer": "faulty"}}}
    with pytest.raises(PluginError, match=f"The quantizer 'faulty' {expected}"):
        toy_index({"a": dotted(0)}, plugins=[plugin_of("quantizer", faulty=Faulty)], index=changes)


def test_a_regional_feature_that_would_be_given_nothing(toy_index):
    class Blind(RegionalFeature):
        def bundle(self, pixels, points, codes, grid):
            return None

    with pytest.raises(ConfigError, match="'blind' would be given nothing"):
        toy_index(plugins=[plugin_of("regional_feature", blind=Blind)], index={"fields": {"words": "blind"}})


def test_a_reranker_fits_the_field_that_it_names(toy_index):
    class Tagged(toys.Blues):
        def provides(self):
            return {"blues"}

    class Reader(toys.WorstFirst):
        field: str

        def needs(self):
            return {"blues"}

    def reading(field):
        plugins = [plugin_of("regional_feature", tagged=Tagged), plugin_of("reranker", reader=Reader)]
        search = {"rerankers": [{"use": "reader", "field": field}]}
        return toy_index(plugins=plugins, index={"fields": {"colour": "tagged"}}, search=search)

    reading("colour")
    with pytest.raises(
        ConfigError, match=r"'reader' needs blues, which .*; they provide angle, euclidean vectors, points"
    ):
        reading("words")
    with pytest.raises(ConfigError, match="the index has no field 'color'; it has words, colour"):
        reading("color")


@pytest.mark.parametrize(
    ("cut", "expected"), [(np.s_[1:], "'xy' as an array"), (np.s_[:, 1:], "vectors of one length")]
)
def test_features_that_a_reranker_makes_up(toy_index, cut, expected):
    context = toys.context_of(toy_index({"a": dotted(0)}), dotted(0))
    found = toys.Dots().extract(dotted(1), None, True)
    with pytest.raises(PluginError, match=f"The reranker 'spy', in calling 'example', must pass {expected}"):
        context.example((0, 0, 96, 64), {"dots": replace(found, vectors=found.vectors[cut])})
