"""A setting takes effect or is an error, in every form that it can be written in."""

import json
from pathlib import Path

import pytest
from toys import PIPELINE, PLUGINS, ranking, with_words, write_files

from gridsearch_core import ConfigError, Index, check_config


def sift(half, **chain):
    return {half: {"features": {"sift": chain}}}


def query_options(config, kind="quantizer"):
    return check_config(config)["search"]["features"]["sift"][kind]


def rerankers(config):
    return [each["use"] for each in check_config(config)["search"]["rerankers"]]


@pytest.mark.parametrize(
    "change",
    [
        {"search": {"rerankers": {"verification": {"top": 7}}}},
        {"search": {"rerankers": {0: {"top": 7}}}},
        {"extends": "default", "set": {"verification.top": 7}},
        {"set": {"search.rerankers.verification.top": 7}},
        {"set": {"search.rerankers[0].top": 7}},
    ],
)
def test_one_option_changes_and_nothing_else(change):
    expected = check_config("default")
    expected["search"]["rerankers"][0]["top"] = 7
    assert check_config(change) == expected


def test_components_are_dropped_replaced_and_added_by_name():
    changes = {"verification": "ransac", "query_expansion": None, "homography": {"use": "homography"}}
    assert rerankers({"search": {"rerankers": changes}}) == ["ransac", "pixel_check", "homography"]
    assert rerankers({"set": {"query_expansion": None}}) == ["verification", "pixel_check"]


TWICE = {"search": {"rerankers": ["verification", "verification"]}}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"set": {"verification.tpo": 1}}, "'verification.tpo'.*did you mean search.rerankers.verification.top"),
        ({"set": {"top": 1}}, "could be search.rerankers.verification.top or search.rerankers.pixel_check.top"),
        ({"set": {"verification.top": 0}}, "verification.top=0.*greater than"),
        ({"set": {"trim": True, "search.trim": False}}, "same setting"),
        ({"set": {"ransac.top": 9}}, "no setting 'ransac.top'"),
        ({"set": {"search.trim.x": 9}}, "search.trim"),
        ({"search": {"rerankers": {"verfication": {"top": 9}}}}, "did you mean 'verification'"),
        ({"search": {"rerankers": {"verification": {"tpo": 9}}}}, "'tpo' of 'verification' .did you mean 'top'"),
        ({"search": {"rerankers": {"ransac": None}}}, "no reranker 'ransac'"),
        ({"extends": TWICE, "search": {"rerankers": {"verification": {"top": 9}}}}, "position instead: 0 or 1"),
        ({"extends": "default", "index": {"fields": {"word": None}}}, "no 'word' to drop"),
        ({"set": {"quantizer.words": 99, "features_per_word": 9}}, "features_per_word: it has no effect"),
        (
            {"extends": "default", "index": {"features": {"sfit": {"extractor": "sift", "quantizer": "hkm"}}}},
            "no field stores",
        ),
        (
            {"extends": "default", **sift("index", quantizer={"query_words": 2})}
            | sift("search", quantizer={"query_words": 3}),
            "another value",
        ),
        ({"index": {"detail": 2}}, "extends: default"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_an_error(config, message):
    with pytest.raises(ConfigError, match=message):
        check_config(config)


def test_a_change_may_make_an_option_of_the_preset_idle():
    full = check_config({"extends": "paper", "set": {"quantizer.words": 99}})
    assert check_config(full) == full


def test_a_query_option_under_index_takes_effect_and_lasts(tmp_path):
    config = {"extends": "default", **sift("index", quantizer={"query_words": 2})}
    Index.create(tmp_path, config).close()
    with Index.open(tmp_path) as index:
        assert index.info().config["search"]["features"]["sift"]["quantizer"]["query_words"] == 2


def test_query_options_pass_to_a_component_that_has_them():
    swapped = {"extends": "fast", **sift("index", extractor="sift", quantizer={"use": "kmeans", "signature_bits": 64})}
    assert query_options(swapped) == {"query_words": 3}
    assert query_options(swapped, "extractor")["query_features"] == 220
    # The old component's default was nobody's choice.
    raw = {"extends": check_config("paper"), **sift("index", quantizer="raw_descriptors")}
    assert query_options(raw)["query_words"] == 16


@pytest.mark.parametrize(
    ("made", "searched", "message"),
    [
        ("orb", "fast", "no features 'sift'"),
        ("hash-bits", "default", "cannot set 'query_words'"),
        ("default", {"set": {"cell": 16}}, "index.fields.words.cell is 24, not 16"),
        ("default", {"extends": "fast", "index": {"detail": 2}}, "index.detail is 1.0, not 2"),
        ("default", {"extends": "default", **sift("index", extractor="sift")}, "is hessian_sift, not sift"),
    ],
)
def test_a_search_refuses_what_the_index_cannot_give(tmp_path, made, searched, message):
    with Index.create(tmp_path, made) as index, pytest.raises(ConfigError, match=message):
        index.search(with_words(1), config=searched)


def test_a_search_takes_a_preset_or_the_pipeline_that_made_the_index(tmp_path):
    own = {"extends": "default", "index": {"size": 400, "fields": {"words": {"cell": 16}}}, "set": {"trim": False}}
    with Index.create(tmp_path, own) as index:
        for config in ("fast", "paper", own, check_config(own)):
            assert index._pipeline_for(config).settings()["index"] == check_config(own)["index"]


def test_an_existing_index_refuses_another_search_half(tmp_path):
    own = {"extends": "default", "set": {"verification.top": 7}}
    for config in (own, own, check_config(own), "default"):
        Index.open_or_create(tmp_path, config).close()
    for config in ("fast", {"set": {"verification.top": 8}}):
        with pytest.raises(ConfigError, match="keeps the search half"):
            Index.open_or_create(tmp_path, config)


def test_an_index_made_before_its_preset_changed_takes_its_own_pipeline(tmp_path):
    Index.create(tmp_path, {"extends": "products", "search": {"trim": True, "rerankers": ["verification"]}}).close()
    Index.open_or_create(tmp_path, {"extends": "products", "search": {"trim": True}}).close()


def test_a_setting_changes_the_pipeline_of_the_index(toy_index):
    index = toy_index({"a": with_words(1), "b": with_words(1, 1)})
    hits = index.search(with_words(1), top=1, config={"set": {"rerankers": ["worst_first"]}})
    assert ranking(hits) == [("a", -1)]


def test_the_commands_take_settings(gridsearch):
    write_files(Path("photos"), {"a.png": with_words(1), "b.png": with_words(1, 1)})
    Path("toy.yaml").write_text(json.dumps(PIPELINE))
    plugin = ("--plugin", PLUGINS[0].__file__)
    common = ("--index", "toy.idx", *plugin)
    assert gridsearch("index", "photos", *common, "--config", "toy.yaml", "--set", "cell = 16").code == 0
    with Index.open("toy.idx", plugins=PLUGINS) as index:
        assert index.info().config["index"]["fields"]["words"]["cell"] == 16
    found = gridsearch("search", "photos/a.png", *common, "--json", "--set", "rerankers=[worst_first]")
    assert sorted(hit["score"] for hit in json.loads(found.out)["hits"]) == [-2, -1]
    for settings, message in ((["trim"], "KEY=VALUE"), (["trim=[1"], "not a YAML"), (["trim=true"] * 2, "twice")):
        given = [word for setting in settings for word in ("--set", setting)]
        assert message in gridsearch("compare", "photos/a.png", "photos/b.png", *given).refusal
