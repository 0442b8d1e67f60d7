import csv
import io
import json
import operator
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pytest
import toys
from server.conftest import serve  # noqa: F401

from gridsearch_core import Index, InputError, Shards
from gridsearch_core.report.export import to_csv

SHOPS = {"a": "North", "b": "north", "c": "New\u00a0York", "d": " New  York\u200b", "e": "Straße", "f": "E\u0301ze"}


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [
        ("north", "b"),
        ("North", "a"),
        ("NORTH", "ab"),
        ("New York", "cd"),
        ("new\u202fyork ", "cd"),
        (["STRASSE", "north"], "be"),
        ("èze", ""),
        ("éze", "f"),
    ],
)
def test_a_value_as_it_is_spelt_or_else_in_any_case(toy_index, wanted, ids):
    index = toy_index()
    for name, shop in SHOPS.items():
        index.add_image(name, toys.with_words(1), {"Shop\u00a0name": shop})
    assert [picture.id for picture in index.pictures(where={"shop name": wanted}).pictures] == list(ids)


def test_a_removed_picture_s_spelling_does_not_count(toy_index):
    index = toy_index()
    for name in "abcde":
        index.add_image(name, toys.with_words(1), {"shop": SHOPS[name]})
    index.remove("b")
    assert [hit.id for hit in index.search(toys.with_words(1), where={"shop": "north"})] == ["a"]


@pytest.fixture
def passing(toy_index):
    """The values that pass a filter on their key. One more picture lacks the key, and is given as None."""

    def passing(values, wanted):
        index = toy_index({"bare": toys.with_words(1)})
        index.add_images((f"{n:03}", toys.with_words(1), {"key": value}) for n, value in enumerate(values))
        return [picture.metadata.get("key") for picture in index.pictures(where={"key": wanted}).pictures]

    return passing


PRICES = ["-1.5", "9", 10, "10.50", 1e2, ""]
TIMES = ["2026-04-30", "2026-05-01", "2026-05-01 23:59:59.5", "2026-05-01T23:30-05:00", "2026-05-02T00:00Z"]
TAGS = [["red", "sale"], ["blue"], [], "red"]


@pytest.mark.parametrize(
    ("values", "wanted", "passed"),
    [
        (PRICES, {"<": "10"}, ["-1.5", "9"]),
        (PRICES, {"<": 20, "!=": 10}, ["-1.5", "9", "10.50"]),
        (PRICES, {">": np.int64(9), "<=": Decimal("10.5")}, [10, "10.50"]),
        (PRICES, {"!=": [10.5, 9, 100]}, ["-1.5", 10, "", None]),
        (PRICES, 10.5, []),
        (["007", "7"], {"!=": 7}, ["007", None]),
        ([2**60, 2**60 + 1], {">": 2**60}, [2**60 + 1]),
        (TIMES, {"<=": "2026-05-01"}, TIMES[:4]),
        (TIMES, {">": date(2026, 5, 1)}, TIMES[4:]),
        (TIMES, {"<": "2026-05"}, TIMES[:1]),
        (TIMES, {"<=": 2026}, TIMES),
        (TIMES, {">": 2026}, []),
        (TIMES, {">": datetime(2026, 5, 2, 1, tzinfo=UTC)}, TIMES[3:4]),
        (TIMES, {">=": np.datetime64("2026-05-01T23:45", "ns")}, [TIMES[2], TIMES[4]]),
        (TIMES, {"!=": "2026-05-01"}, [TIMES[0], TIMES[4], None]),
        (TIMES, date(2026, 5, 1), TIMES[1:4]),
        (TIMES, "2026-05-01", TIMES[1:2]),
        (["2019", "2020-03", date(2021, 1, 1)], {">=": 2020}, ["2020-03", "2021-01-01"]),
        (["apple", "Éze", "Zoo", "1664"], {">=": "b", "<": "F"}, ["Éze"]),
        (["AB-1", "ab-2", "BA-1"], {"^=": "Ab"}, ["AB-1", "ab-2"]),
        (["5", "n/a"], {"<": 20, "!=": "N/A"}, ["5"]),
        ([">=2020", "2021"], ">=2020", [">=2020"]),
        (["<5", "a=b", "!"], ["<5", "<6", "!"], ["<5", "!"]),
        (TAGS, "red", [TAGS[0], "red"]),
        (TAGS, {"!=": "red"}, [["blue"], [], None]),
        (TAGS, {"=": "red", "!=": "sale"}, ["red"]),
        ([[1, 30], [15, "n/a"]], {">": 10, "<": 20}, [[15, "n/a"]]),
    ],
)
def test_operators(passing, values, wanted, passed):
    assert passing(values, wanted) == passed


@pytest.mark.parametrize(
    ("values", "wanted", "cause"),
    [
        (["5", "n/a"], {"<": 20}, "001: its 'key' is 'n/a'"),
        (["5", "1,5"], {"<": 20}, "'1,5'"),
        (["5", "$20"], {"!=": 20}, r"'\$20'"),
        (["2026-05-01", "03/04/2026"], {">=": "2026-01-01"}, "'03/04/2026'"),
        (["03/04/2026"], {"!=": "2026-04-03"}, "'03/04/2026'"),
        (["2026"], {">=": "2026-05-01"}, "'2026'"),
        (["2026-05-01"], {">=": "yesterday"}, "'2026-05-01'"),
        (["2026-05-01"], {">=": "2026-02-30"}, "Cannot compare 'key' with '2026-02-30'"),
        (["03/04/2026"], {">=": "01/04/2026"}, "Cannot compare"),
        (["May 3, 2026"], {">=": "April 1, 2026"}, "Cannot compare"),
        (["2021"], ">=2020", 'where={"key": {">=": "2020"}}'),
        (["2021"], "=> 2020", "--where 'key>=2020'"),
        (["2021"], {"$gte": 2020}, "is no operator"),
        (["2021"], {}, "is no operator"),
        (["2021"], {"<": [1, 2]}, "takes one value"),
    ],
)
def test_what_cannot_be_compared_is_refused(passing, values, wanted, cause):
    with pytest.raises(InputError, match=cause):
        passing(values, wanted)


def test_a_bad_value_does_not_count_in_a_picture_that_is_removed_or_fails_anyway(toy_index):
    index = toy_index()
    for name, shop, price in (("a", "north", 5), ("b", "south", "n/a"), ("c", "north", "n/a")):
        index.add_image(name, toys.with_words(1), {"shop": shop, "price": price})
    index.remove("c")
    assert index.pictures(where={"price": {"<": 9}, "shop": "north"}).total == 1


def test_an_unknown_key_is_refused_unless_the_index_is_empty(toy_index):
    index = toy_index()
    assert index.search(toys.with_words(1), where={"shop": {"!=": 1}, "folder": "a", "added": 2026}) == []
    index.add_image("a", toys.with_words(1), {"shop": "north"})
    with pytest.raises(InputError, match="'shpo'; the keys are shop"):
        index.search(toys.with_words(1), where={"shpo": "north"})
    with pytest.raises(InputError, match="ids="):
        index.pictures(where={"id": ["a"]})


def test_ranges_agree_with_plain_comparisons_over_shards_of_both_kinds(toy_index, serve, tmp_path):  # noqa: F811
    index, draw = toy_index(), random.Random(0)
    prices = {f"{number:02}": draw.randint(-8, 8) / 2 for number in range(24)}
    index.add_images(
        (name, toys.with_words(1), {"price": f"{price:.2f}", f"only {name}": 1}) for name, price in prices.items()
    )
    index.split(parts := [tmp_path / "x", tmp_path / "y"])
    client = serve(Index.open(parts[1], plugins=toys.PLUGINS), token=(token := "t" * 32))
    tests = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}
    with Shards.open([parts[0], str(client.base_url)], token=token, plugins=toys.PLUGINS) as shards:
        for sign, test in tests.items():
            for bound in (-2.5, 0, 0.25, 3):
                listed = shards.pictures(where={"price": {sign: bound}}).pictures
                assert [one.id for one in listed] == [name for name, price in prices.items() if test(price, bound)]
        assert all(shards.pictures(where={f"only {name}": 1}).total == 1 for name in prices)
        assert [shards.picture(name).added for name in prices] == [index.picture(name).added for name in prices]


def test_tags_from_a_table_to_counts_exports_and_http(toy_index, serve, tmp_path):  # noqa: F811
    index = toy_index({name: toys.with_words(1) for name in "abcd"})
    rows = ["image,Tags[],note", 'a,"red, sale",x;y', "b,red;red|new,", "c,\"['new', 'old']\",", "d,,"]
    (table := tmp_path / "labels.csv").write_text("\n".join(rows))
    index.set_metadata(table)
    index.metadata("a")["tags"].append("changed by the caller")
    assert (index.metadata("a"), index.metadata("d")) == ({"tags": ["red", "sale"], "note": "x;y"}, {})
    assert index.metadata_values("tags") == {"new": 2, "red": 2, "old": 1, "sale": 1}
    hits = index.search(toys.with_words(1), where={"tags": "sale"})
    assert [row["metadata.tags"] for row in csv.DictReader(io.StringIO(to_csv({"q": hits})))] == ["red, sale"]
    listing = serve(index).get("/api/pictures", params={"where": json.dumps({"tags": {"^=": "ol"}})}).json()
    assert [picture["metadata"] for picture in listing["pictures"]] == [{"tags": ["new", "old"]}]
