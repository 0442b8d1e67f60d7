"""Each case spoils a sound source in one way."""

from itertools import count

import pytest
from toys import with_words

from gridsearch_core import PluginError
from gridsearch_core.plugin import Part, Source
from gridsearch_core.testing import check_source

CALLS = count()


class Sound(Source):
    suffixes = frozenset({".pages"})

    def parts(self, file, reading):
        return (Part(place, with_words(number + 1)) for number, place in reading.pages(2))


def yielding(parts):
    return {"parts": lambda self, file, reading: parts(reading)}


@pytest.mark.parametrize(
    ("spoilt", "rule"),
    [
        ({"suffixes": {"PAGES"}}, "in lower case, with the dot"),
        ({"suffixes": {".other"}}, "accept the file"),
        (yielding(lambda _: []), "at least one Part"),
        (yielding(lambda _: [with_words(1)]), "at least one Part"),
        (yielding(lambda _: [Part("page=1", b"bytes")]), "pixels or an open file"),
        (yielding(lambda _: [Part("page=1", with_words(1))] * 2), "a place of its own"),
        (yielding(lambda _: [Part("first", with_words(1))]), "kind=name"),
        (yielding(lambda _: [Part(f"page={next(CALLS)}", with_words(1))]), "the same parts each time"),
        (yielding(lambda asked: [Part(p, with_words(n)) for n, (_, p) in enumerate(asked.pages(2))]), "only that"),
        (
            {"gives_queries": True} | yielding(lambda asked: [] if asked.is_query else [Part("", with_words(1))]),
            "since it sets 'gives_queries'",
        ),
    ],
)
def test_the_check_can_fail(tmp_path, spoilt, rule):
    (file := tmp_path / "a.pages").write_text("two")
    check_source(Sound, file)
    with pytest.raises(PluginError, match=rule):
        check_source(type("Spoilt", (Sound,), spoilt), file)
