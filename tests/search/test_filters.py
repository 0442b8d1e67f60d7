import pytest
import toys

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
