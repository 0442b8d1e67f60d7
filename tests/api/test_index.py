import io
import shutil

import numpy as np
import pytest
from PIL import Image
from toys import PIPELINE, PLUGINS, Dots, dotted, plugin_of, ranking, with_words

from gridsearch_core import ConfigError, Index, PluginError, StoreError


def save(folder, **pictures):
    folder.mkdir(exist_ok=True)
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(folder / f"{name}.png")
    return [str(folder.resolve() / f"{name}.png") for name in pictures]


def test_additions_and_removals_last(toy_index, tmp_path):
    one, two = save(tmp_path / "photos", one=with_words(1), two=with_words(1, 2))
    with toy_index() as index:
        assert index.add(tmp_path / "photos").added == [one, two]
        index.add_image("three", with_words(1, 2, 3), {"shop": "x"})
    with Index.open(index.path, plugins=PLUGINS) as index:
        hits = index.search(with_words(1, 2, 3))
        assert ranking(hits) == [("three", 3), (two, 2), (one, 1)]
        assert [hit.metadata for hit in hits] == [{"shop": "x"}, {}, {}]
        assert {"extract", "votes", "whole_picture"} <= hits.timings.keys()
        assert index.remove([tmp_path / "photos" / ".." / "photos" / "two.png", "three", "three"]) == 2
    with Index.open(index.path, plugins=PLUGINS) as index:
        assert (len(index), index.ids(), one in index, two in index) == (1, [one], True, False)
        assert ranking(index.search(with_words(1, 2, 3))) == [(one, 1)]


def test_an_open_index_sees_the_commits_of_another(toy_index):
    reader = toy_index({"a": with_words(1)})
    Index.open(reader.path, plugins=PLUGINS).add_image("a", with_words(2, 2))
    assert ranking(reader.search(with_words(1))) == []
    assert ranking(reader.search(with_words(2))) == [("a", 2)]


def test_adding_again_extracts_only_new_content(toy_index, tmp_path, monkeypatch):
    folder = tmp_path / "photos"
    same, changed = save(folder, same=with_words(1), changed=with_words(2))
    index = toy_index()
    index.add(folder)
    save(folder, changed=with_words(3, 3))
    twin = str(shutil.copy(same, folder.resolve() / "twin.png"))
    calls, extract = [], Dots.extract
    monkeypatch.setattr(Dots, "extract", lambda *arguments: calls.append(1) or extract(*arguments))
    report = index.add(folder)
    assert (report.added, report.replaced, report.unchanged, len(calls)) == ([twin], [changed], [same], 1)
    assert dict(ranking(index.search(with_words(1, 2, 3)))) == {changed: 2, same: 1, twin: 1}


def test_unreadable_files_are_listed_and_the_rest_added(toy_index, tmp_path):
    folder = tmp_path / "photos"
    good, _ = save(folder, good=dotted(0), cut=dotted(1, 500))
    (folder / "cut.png").write_bytes((folder / "cut.png").read_bytes()[:300])
    (folder / "empty.jpg").touch()
    (folder / "text.jpg").write_text("not a picture")
    report = toy_index().add(folder)
    assert report.added == [good]
    assert [each.path for each in report.skipped] == [str(folder / n) for n in ("cut.png", "empty.jpg", "text.jpg")]
    assert all(each.reason for each in report.skipped)


def test_a_picture_is_a_path_bytes_an_array_or_an_image(toy_index, tmp_path):
    pixels = with_words(1, 2)
    (path,) = save(tmp_path, picture=pixels)
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "PNG")
    forms = [path, tmp_path / "picture.png", encoded.getvalue(), pixels, Image.fromarray(pixels)]
    index = toy_index({str(number): form for number, form in enumerate(forms)})
    for form in forms:
        assert [hit.score for hit in index.search(form)] == [2] * len(forms)


def test_boxes_examples_and_top_choose_what_is_found(toy_index):
    index = toy_index({"a": with_words(1), "b": with_words(2, 2), "c": with_words(3, 3, 3)})
    query, first_dot = with_words(1, 2), (5, 5, 11, 15)
    assert ranking(index.search(query, box=first_dot)) == [("a", 1)]
    assert ranking(index.search([(query, first_dot), with_words(3)])) == [("c", 3), ("a", 1)]
    assert ranking(index.search(query, top=1)) == [("b", 2)]


def test_boxes_and_previews_are_in_full_size_pixels(toy_index):
    large = np.zeros((640, 960, 3), np.uint8)
    large[160:320, 240:480, 2] = 200
    index = toy_index(
        {"large": large},
        index={"fields": {"words": {"use": "blues", "cell": 8}}},
        search={"scorers": [{"use": "mutual_information", "field": "words"}], "localizer": "branch_and_bound"},
    )
    (hit,) = index.search(large[200:208, 300:308])
    assert (hit.size, hit.box) == ((960, 640), (240, 160, 480, 320))
    preview = index.preview("large", 48)
    assert (preview.pixels.shape, preview.size, preview.scale) == ((32, 48, 3), (960, 640), 0.05)


def test_numpy_scalars_are_metadata(toy_index):
    index = toy_index()
    index.add_image("a", with_words(1), {"year": np.int64(2012), "sold": np.True_})
    assert index.search(with_words(1))[0].metadata == {"year": 2012, "sold": True}


def test_two_pipelines_work_side_by_side(toy_index):
    first, second = with_words(1, 1, 1), with_words(1)
    first[0, :1, 2] = second[0, :5, 2] = 9
    pictures = {"first": first, "second": second}
    by_words = toy_index(pictures)
    by_colour = toy_index(pictures, index={"features": {"dots": None}, "fields": {"words": "blues"}})
    assert ranking(by_words.search(second)) == [("first", 3), ("second", 1)]
    assert ranking(by_colour.search(second)) == [("second", 5), ("first", 1)]
    by_colour.close()
    assert ranking(by_words.search(second)) == [("first", 3), ("second", 1)]


def test_open_or_create_holds_to_the_stored_pipeline(tmp_path):
    Index.open_or_create(tmp_path / "index", PIPELINE, plugins=PLUGINS).add_image("a", dotted(0))
    assert Index.open_or_create(tmp_path / "index", PIPELINE, plugins=PLUGINS).ids() == ["a"]
    with pytest.raises(ConfigError, match=r"index\.size is 96, not 64"):
        Index.open_or_create(tmp_path / "index", {"extends": PIPELINE, "index": {"size": 64}}, plugins=PLUGINS)


def test_another_version_of_a_component_is_refused(tmp_path):
    class Newer(Dots):
        version = 2

    config = {"extends": PIPELINE, "index": {"features": {"dots": {"extractor": "mine"}}}}
    Index.create(tmp_path / "index", config, plugins=[*PLUGINS, plugin_of("extractor", mine=Dots)])
    with pytest.raises(PluginError, match="version 1 of the extractor 'mine', but version 2"):
        Index.open(tmp_path / "index", plugins=[*PLUGINS, plugin_of("extractor", mine=Newer)])


def test_a_closed_index_says_so(toy_index):
    with toy_index() as index:
        assert len(index) == 0
    with pytest.raises(StoreError, match="is closed"):
        index.search(dotted(0))
