import pytest

from gridsearch_core.input.conditions import typed_where


@pytest.mark.parametrize(
    ("texts", "where"),
    [
        (["day>=2026-05-01", " Day < 2026-06 "], {"day": {">=": ["2026-05-01"], "<": ["2026-06"]}}),
        (["shop=a", "shop=b"], {"shop": ["a", "b"]}),
        (["shop!=a", "shop!=b", "sku^=AB"], {"shop": {"!=": ["a", "b"]}, "sku": {"^=": ["AB"]}}),
        (["size=<5", "note=a!=b"], {"size": ["<5"], "note": ["a!=b"]}),
        (["age>18=yes", "new!=1"], {"age>18": ["yes"], "new!": ["1"]}),
        (["age>18!=yes"], {"age>18": {"!=": ["yes"]}}),
    ],
)
def test_what_is_typed_on_the_command_line(texts, where):
    assert typed_where(texts, ["day", "shop", "age>18", "new", "new!"]) == where
