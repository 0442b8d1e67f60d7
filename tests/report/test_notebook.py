import gc
import pickle
import re
import shutil
import weakref
from dataclasses import asdict, replace

import pytest
from IPython.core.formatters import DisplayFormatter
from PIL import Image
from toys import PLUGINS, dotted

from gridsearch_core import BatchReport, Finding, SearchResult, Shards, Skipped, read_picture, search_batch


def pictures_in(result):
    return re.findall(r'<div class="view"><img src="(data:[^"]+)"', result._repr_html_())


@pytest.fixture
def index(toy_index):
    return toy_index({"a": dotted(1), "b": dotted(2)})


def test_a_result_is_drawn_alike_when_open_closed_and_unpickled(toy_index):
    index = toy_index({"a": dotted(1), "b": dotted(2)})
    hits = index.search(dotted(1))
    drawn, held = hits._repr_html_(), weakref.ref(index._latest().snapshot)
    assert len(set(pictures_in(hits))) == drawn.count("<rect") == 2
    index.close()
    copy = pickle.loads(pickle.dumps(hits))
    assert copy == hits
    assert hits._repr_html_() == copy._repr_html_() == drawn
    gc.collect()
    assert held() is None


def test_a_hit_is_still_plain_data(index):
    hit = index.search(dotted(1))[0]
    assert (hit, repr(hit), asdict(hit).keys()) == (replace(hit), repr(replace(hit)), asdict(replace(hit)).keys())
    assert str(index.path) not in repr(hit) + repr(asdict(hit))


def test_a_replaced_picture_is_never_drawn_in_the_place_of_the_one_found(index):
    hit = next(hit for hit in index.search(dotted(1)) if hit.id == "a")
    before = pictures_in(hit)
    for seed in range(3, 7):
        index.add_image(str(seed), dotted(seed))
    index.compact()
    assert pictures_in(hit) == before != []
    index.add_image("a", dotted(9))
    assert pictures_in(hit) == []
    assert "replaced or removed" in hit._repr_html_()


def test_without_its_index_a_hit_is_drawn_from_its_file_while_that_is_unchanged(toy_index, tmp_path):
    Image.fromarray(dotted(1)).save(file := tmp_path / "a.png")
    with toy_index() as index:
        index.add(file)
        (hit,) = index.search(dotted(1))
        before = pictures_in(hit)
    shutil.rmtree(index.path)
    assert pictures_in(hit) == before != []
    Image.fromarray(dotted(2)).save(file)
    assert pictures_in(hit) == []
    assert "a.png" in hit._repr_html_()


def test_hits_of_shards_and_of_given_ids_are_drawn(index, tmp_path):
    assert len(pictures_in(index.search(dotted(1), ids=["b"]))) == 1
    index.split(folders := [tmp_path / "one", tmp_path / "two"])
    with Shards.open(folders, plugins=PLUGINS) as shards:
        assert len(pictures_in(shards.search(dotted(1)))) == 2


def test_a_slice_is_drawn_and_knows_whether_it_has_every_match(index):
    hits = index.search(dotted(1))
    assert pictures_in(hits[1:]) == pictures_in(hits)[1:]
    matches = SearchResult([replace(hits[0], match=True), replace(hits[1], match=False)], {})
    assert (matches[:1].complete, matches[1:].complete) == (True, False)
    assert "Nothing matched." in SearchResult([], {})._repr_html_()


def test_names_stay_text(toy_index):
    name = '"><script>alert(1)</script>\udce9'
    index = toy_index({name: dotted(1)})
    hits = index.search(dotted(1))
    report = BatchReport({name: Finding([name], list(hits), True)}, [Skipped(name, name)])
    for result in (hits, hits[0], report, report.queries[name], search_batch(index, {name: dotted(1)})):
        html = result._repr_html_().encode()
        assert b"&lt;script&gt;" in html
        assert b"<script" not in html


def test_what_a_notebook_saves_does_not_grow_with_the_hits(index):
    hit = index.search(dotted(1))[0]
    many = SearchResult([hit] * 10_000, {})
    report = BatchReport({str(n): Finding([], many[:20], True) for n in range(500)}, [Skipped("a", "b")] * 500)
    for result in (many, report):
        saved, _ = DisplayFormatter().format(result)
        assert saved.keys() == {"text/plain", "text/html"}
        assert sum(map(len, saved.values())) < 200_000
    assert "9,980 more hits" in many._repr_html_()


def test_every_style_is_confined_to_the_output():
    (styles,) = re.findall("<style>(.*)</style>", read_picture(dotted(1))._repr_html_(), re.DOTALL)
    selectors = [each for rule in re.findall(r"([^{}]*)\{", styles) for each in rule.split(",")]
    assert {each.rpartition(" ")[2] for each in selectors} >= {".match", ".guess", "rect"}
    assert all(each.startswith(".gridsearch-output") for each in selectors)


def test_a_preview_shows_its_box_only_within_a_margin():
    pictures = [read_picture(dotted(1), box=(20.5, 20, 50, 40), margin=margin) for margin in (0, 0.3)]
    assert [picture._repr_html_().count("<rect") for picture in pictures] == [0, 1]
