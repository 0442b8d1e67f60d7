from dataclasses import replace

import numpy as np
import pytest
import toys
from toys import dotted, plugin_of, ranking, with_words

from gridsearch_core import PluginError
from gridsearch_core.plugin import Query

USES = {
    "extractor": (toys.Dots, "extract", {"index": {"features": {"dots": {"extractor": "faulty"}}}}),
    "quantizer": (toys.Red, "encode", {"index": {"features": {"dots": {"quantizer": "faulty"}}}}),
    "regional_feature": (toys.Blues, "bundle", {"index": {"fields": {"words": "faulty"}}}),
    "scorer": (toys.Votes, "score", {"search": {"scorers": [{"use": "faulty", "field": "words"}]}}),
    "localizer": (toys.WholePicture, "locate", {"search": {"localizer": "faulty"}}),
    "reranker": (toys.WorstFirst, "rerank", {"search": {"rerankers": ["faulty"]}}),
}


def with_blue(pixels, count):
    pixels[40, :count, 2] = 7
    return pixels


def use_spoiled(toy_index, kind, spoil):
    base, method, changes = USES[kind]

    class Faulty(base):
        pass

    setattr(Faulty, method, lambda *arguments: spoil(getattr(base, method)(*arguments)))
    pictures = {"a": with_blue(dotted(0, 40), 1), "b": with_blue(dotted(1, 41), 30)}
    toy_index(pictures, plugins=[plugin_of(kind, faulty=Faulty)], **changes).search(pictures["a"])


@pytest.mark.parametrize("cell", [8, None])
def test_toys_of_all_six_kinds_work_together(toy_index, cell):
    index = toy_index(
        {"both": with_blue(with_words(1, 1), 10), "words": with_words(1, 2, 1), "colour": with_blue(with_words(), 20)},
        index={"fields": {"words": {"cell": cell}, "colour": {"use": "blues", "cell": cell}}},
        search={"scorers": [{"use": "votes", "field": f} for f in ("words", "colour")], "rerankers": ["worst_first"]},
    )
    assert ranking(index.search(with_blue(with_words(1), 1))) == [("words", -2), ("both", -12), ("colour", -20)]
    assert ranking(index.search(with_blue(with_words(), 1))) == [("both", -10), ("colour", -20)]


def test_a_whole_picture_is_one_cell(toy_index):
    index = toy_index(
        {"wide": with_words(1, 1), "tall": with_words(1).transpose(1, 0, 2)},
        index={"fields": {"words": {"cell": None}}},
        search={"localizer": "branch_and_bound"},
    )
    assert [(hit.score, hit.box) for hit in index.search(with_words(1))] == [(2, (0, 0, 96, 64)), (1, (0, 0, 64, 96))]


def test_a_reranker_can_search_again(toy_index):
    context = toys.context_of(toy_index({"a": with_words(1), "b": with_words(2, 2)}), with_words(1))
    example = context.example((0, 0, 96, 64), {"dots": toys.Dots().extract(with_words(2), None, True)})
    (found,) = context.search(Query((example,)), 5)
    assert (context.collection.id(found.picture), found.score) == ("b", 2)


@pytest.mark.parametrize("kind", USES)
@pytest.mark.parametrize(("spoil", "cause"), [(lambda _: 1 / 0, "failed: ZeroDivisionError"), (str, "must return")])
def test_a_failing_component_is_named(toy_index, kind, spoil, cause):
    with pytest.raises(PluginError, match=f"The {kind.replace('_', ' ')} 'faulty' {cause}"):
        use_spoiled(toy_index, kind, spoil)


@pytest.mark.parametrize(
    ("kind", "spoil", "expected"),
    [
        ("extractor", lambda found: replace(found, vectors=found.vectors[1:]), "'xy' as an array"),
        ("extractor", lambda found: replace(found, vectors=found.vectors * np.nan), "finite 'vectors'"),
        ("quantizer", lambda codes: replace(codes, term=-codes.term), "'term' from 0"),
        ("regional_feature", lambda rows: replace(rows, cell=rows.cell + 1000), "'cell' from 0"),
        ("scorer", lambda scores: replace(scores, cell=scores.cell + 1000), "'cell' from 0"),
        ("scorer", lambda scores: replace(scores, picture=scores.picture + 2), "'picture' from 0 to below 2"),
        ("localizer", lambda found: [replace(found[0], picture=2)], "'picture' from 0 to below 2"),
        ("reranker", lambda found: [replace(found[0], confidence=2)], "a 'confidence' from 0 to 1"),
    ],
)
def test_values_out_of_range_never_reach_a_kernel(toy_index, kind, spoil, expected):
    with pytest.raises(PluginError, match=f"'faulty' must return {expected}"):
        use_spoiled(toy_index, kind, spoil)


def shaped_if_odd(found):
    return replace(found, points=replace(found.points, shape=found.points.shapes())) if len(found) % 2 else found


@pytest.mark.parametrize(
    ("kind", "spoil", "part"),
    [
        ("extractor", shaped_if_odd, "shape"),
        ("quantizer", lambda codes: replace(codes, payload=None) if len(codes.term) % 2 else codes, "payload"),
        ("regional_feature", lambda rows: replace(rows, weight=None) if len(rows.term) == 1 else rows, "weight"),
    ],
)
def test_an_optional_array_is_for_every_picture_or_none(toy_index, kind, spoil, part):
    with pytest.raises(PluginError, match=f"'{part}' for every picture or for none"):
        use_spoiled(toy_index, kind, spoil)
