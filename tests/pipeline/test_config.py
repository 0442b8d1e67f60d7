import pytest
from toys import PIPELINE, PLUGINS, ranking, with_words

from gridsearch_core import ConfigError, Index, check_config


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("serch: {}", ["unknown key 'serch'", "index, search"]),
        ("index: {sise: 400}", ["at index:", "unknown key 'sise'", "size, detail, keep_descriptors"]),
        ("index: {size: true}", ["at index.size:", "integer"]),
        ("index: {features: {sift: {extractor: sfit}}}", ["index.features.sift.extractor", "'sfit'", "rootsift, sift"]),
        ("index: {fields: {words: {cel: 8}}}", ["index.fields.words", "unknown key 'cel'", "features, cell"]),
        ("index: {fields: {words: {features: orb}}}", ["index.fields.words.features", "'orb'; it has sift"]),
        ("search: {scorers: [{use: mutual_information}]}", ["search.scorers[0].field", "missing; the index has words"]),
        ("index: {fields: {more: visual_words}}", ["index.fields.more.features", "missing; the index has sift"]),
        ("search: {scorers: [{use: mutual_information, field: x}]}", ["search.scorers[0].field", "it has words"]),
        ("search: {scorers: [{use: match_information, field: words}]}", ["search.scorers[0]", "needs distances"]),
        ("search: {localizer: {branch: up}}", ["search.localizer.branch", "'edges' or 'rows'"]),
        ("search: {rerankers: [{top: 3}]}", ["search.rerankers[0]", "'use' must name", "ransac"]),
        ("search: {features: {sift: {quantizer: {words: 9}}}}", ["cannot set 'words'", "query_words"]),
        ("search: {min_size: 900}", ["search.min_size", "more than max_size"]),
    ],
)
def test_an_error_names_the_file_the_key_and_the_choices(tmp_path, text, parts):
    (path := tmp_path / "mine.yaml").write_text(f"extends: paper\n{text}")
    with pytest.raises(ConfigError) as error:
        Index.create(tmp_path / "index", path)
    assert [part for part in (str(path), *parts) if part not in str(error.value)] == []
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize("config", ["papr", {"extends": "papr"}, "~no-such-user/a.yaml", "x" * 300], ids=range(4))
def test_an_unknown_preset_lists_the_known_ones(config):
    with pytest.raises(ConfigError, match=r"neither a file nor a preset; the presets are .*default.*paper"):
        check_config(config)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_resolved_settings_resolve_to_themselves(preset):
    assert check_config(check_config(preset)) == check_config(preset)


def test_extends_follows_files_beside_the_file_and_changes_only_what_is_named(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: paper\nindex: {fields: {words: {cell: 8}}}")
    (tmp_path / "mine.yaml").write_text("extends: base.yaml\nindex: {size: 4e2}\nsearch: {rerankers: []}")
    expected = check_config("paper")
    expected["index"]["fields"]["words"]["cell"] = 8
    expected["index"]["size"] = 400
    expected["search"]["rerankers"] = []
    assert check_config(tmp_path / "mine.yaml") == expected


def test_extends_cannot_go_in_a_circle(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: mine.yaml")
    with pytest.raises(ConfigError, match="circle"):
        check_config(tmp_path / "mine.yaml")


def test_options_can_be_added_to_a_component_named_in_short():
    base = {"extends": "paper", "search": {"localizer": "branch_and_bound"}}
    settings = check_config({"extends": base, "search": {"localizer": {"branch": "edges"}}})
    assert settings["search"]["localizer"]["branch"] == "edges"


def test_query_options_go_with_the_component_they_were_written_for():
    options = {"extractor": {"query_features": 7}, "quantizer": {"query_words": 5}}
    base = {"extends": "paper", "search": {"features": {"sift": options}}}
    replaced = check_config({"extends": base, "index": {"features": {"sift": {"quantizer": "hash_bits"}}}})
    assert replaced["search"]["features"]["sift"]["extractor"]["query_features"] == 7
    assert replaced["search"]["features"]["sift"]["quantizer"] == {"query_radius": 0}
    dropped = {"extends": base, "index": {"features": {"sift": None}, "fields": {"words": "blues"}}}
    assert check_config(dropped, PLUGINS)["search"]["features"] == {}


def test_scorers_must_share_a_grid():
    scorers = [{"use": "votes", "field": field} for field in ("words", "colour")]
    config = {"extends": PIPELINE, "index": {"fields": {"colour": "blues"}}, "search": {"scorers": scorers}}
    with pytest.raises(ConfigError, match="need the same 'cell'"):
        check_config(config, PLUGINS)


@pytest.mark.parametrize("rest", [{}, {"extends": PIPELINE, "index": {"size": 96}}], ids=["search half", "whole"])
def test_a_search_swaps_the_search_half_for_itself_only(toy_index, rest):
    index = toy_index({"a": with_words(1), "b": with_words(1, 1)})
    hits = index.search(with_words(1), top=1, config={**rest, "search": {"rerankers": ["worst_first"]}})
    assert (ranking(hits), hits[0].box) == ([("a", -1)], (0, 0, 96, 64))
    assert ranking(index.search(with_words(1))) == [("b", 2), ("a", 1)]
