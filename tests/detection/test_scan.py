"""The pictures that a detector is given, and what it returns for them."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toys
from detection.collages import TOY, names, toy_detector
from films import slides, write_video
from PIL import Image
from source_files import encoded, saved, served, showing, zipped
from toys import with_words, write_files

from gridsearch_core import Detector, InputError, PictureError, read_picture
from gridsearch_core.plugin import Reranker


class ByWidth(Reranker):
    """The wider the picture is for its height, the surer."""

    def rerank(self, query, candidates, context):
        sure = 1 - candidates[0].box[3] / candidates[0].box[2] if candidates else 0
        return [replace(one, confidence=sure, match=sure >= 0.5) for one in candidates]


def places(found):
    return [(Path(one.id).name, one.name) for one in found]


def test_pictures_in_memory_come_first_under_their_numbers(words, tmp_path):
    (file,) = write_files(tmp_path, {"a.png": with_words(2)})
    found = words.detect([file, encoded(1), showing(2), with_words(9), read_picture(with_words(1)), b"junk", file])
    assert places(found) == [("picture 2", "one"), ("picture 3", "two"), ("picture 5", "one"), ("a.png", "two")]
    assert (found.pictures, [one.path for one in found.skipped]) == (5, ["picture 6"])


def test_a_generator_may_reuse_its_buffer(words):
    def frames(buffer=with_words()):  # noqa: B008
        for word in (1, 2) * 6:
            buffer[:] = with_words(word)
            yield buffer

    assert names(words.detect(frames())) == ["one", "two"] * 6


def test_damaged_files_are_listed_among_good_ones_and_raise_alone(words, tmp_path):
    write_files(tmp_path, {"a.png": with_words(1), "sub/z.png": with_words(2)})
    for name, content in {"cut.png": encoded(1)[:50], "empty.jpg": b"", "film.mp4": b"x" * 99, "a.zip": b"PK"}.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(PictureError, match=name):
            words.detect(tmp_path / name)
    found = words.detect(tmp_path)
    assert places(found) == [("a.png", "one"), ("z.png", "two")]
    assert [Path(one.path).name for one in found.skipped] == ["a.zip", "cut.png", "empty.jpg", "film.mp4"]


def test_wrong_arguments_are_refused(words, tmp_path):
    for pictures, options, cause in [
        (tmp_path / "typo.jpg", {}, "does not exist"),
        ((with_words(1), (0, 0, 9, 9)), {}, "whole pictures"),
        (None, {}, "NoneType"),
        (with_words(1), {"min_confidence": 50}, "from 0 to 1"),
        (with_words(1), {"frame_every": 0}, "frame_every"),
    ]:
        with pytest.raises(InputError, match=cause):
            words.detect(pictures, **options)


def test_pages_and_members_are_pictures_in_their_order(words, tmp_path):
    (tmp_path / "scan.tif").write_bytes(saved([showing(word) for word in (9, 1, *[9] * 7, 2)], "TIFF"))
    (tmp_path / "pack.zip").write_bytes(zipped({"bad.png": b"?", "in/b.png": encoded(2)}))
    found = words.detect(tmp_path)
    assert [(one.name, one.member, one.page) for one in found] == [
        ("two", "in/b.png", None),
        ("one", None, 2),
        ("two", None, 10),
    ]
    assert (found.pictures, len(found.skipped)) == (11, 1)
    assert [found.preview(one.id).pixels.max() for one in found] == [2, 1, 2]


def test_a_video_gives_each_appearance_once(tmp_path):
    words = toy_detector({"one": with_words(60), "two": with_words(240)})
    video = write_video(tmp_path / "film.mkv", slides(60, 60, 240, 150, 150, 150, 150, 60))
    found = words.detect(video)
    assert [(one.name, one.start, one.end) for one in found] == [("one", 0, 1), ("two", 1, 1.5), ("one", 3.5, 4)]
    assert {name: one.seconds for name, one in found.by_object().queries.items()} == {"one": 1.5, "two": 0.5}
    assert found.preview(found[1].id).pixels.max() == 240
    assert found.by_object().durations == {video: 4}
    assert names(words.detect(video, frame_every=2)) == ["one"]


def test_the_objects_are_not_found_in_their_own_folder_unless_it_is_named(tmp_path):
    write_files(tmp_path, {"logos/fox.png": with_words(1), "street.png": with_words(1)})
    detector = toy_detector(tmp_path / "logos")
    assert places(detector.detect(tmp_path)) == [("street.png", "fox")]
    assert places(detector.detect(tmp_path / "logos")) == [("fox.png", "fox")]


def test_a_table_labels_files_and_their_pages(words, tmp_path):
    write_files(tmp_path / "photos", {"a.png": with_words(1), "b.png": with_words(1)})
    (tmp_path / "photos/c.tif").write_bytes(saved([showing(1), showing(2)], "TIFF"))
    (table := tmp_path / "table.csv").write_text("image,shop\na.png,north\nc.tif,south\nc.tif#page=2,east\n")
    found = words.detect(tmp_path / "photos", metadata=table)
    assert [one.metadata.get("shop") for one in found] == ["north", None, "south", "east"]
    with pytest.raises(InputError, match="not among the pictures"):
        words.detect(tmp_path / "photos", metadata={"typo.png": {"shop": "west"}})


def test_a_picture_behind_a_url_can_be_shown_after_its_server_has_gone(words, tmp_path):
    write_files(tmp_path, {"a.png": np.full((64, 96, 3), 1, np.uint8)})
    with served(tmp_path) as (url, _):
        found = words.detect(f"{url}/a.png")
    assert found.preview(found[0].id).size == (96, 64)


def test_the_threshold_decides_what_is_a_match_and_only_the_surest_guesses_are_kept():
    plugins = [*toys.PLUGINS, toys.plugin_of("reranker", by_width=ByWidth)]
    detector = Detector(
        {"one": with_words(1)}, {"extends": TOY, "search": {"rerankers": ["by_width"]}}, plugins=plugins
    )
    pictures = [np.ones((height, 96, 3), np.uint8) for height in (24, 36, *range(88, 48, -1))]
    found = detector.detect(pictures)
    assert [one.size[1] for one in found] == [24, 36]
    assert [one.size[1] for one in found.guesses] == list(range(49, 81))
    assert found.by_object().queries["one"].guesses[0] == found.guesses[0]
    assert found.preview(found.guesses[-1].id).size == (96, 80)
    for least, heights in ((0.7, [24]), (0.3, [24, 36, 64])):
        found = detector.detect([*pictures[:3], pictures[26]], min_confidence=least)
        assert [(one.size[1], one.match) for one in found] == [(height, True) for height in heights]


def test_progress_reaches_the_end_and_can_cancel(words, tmp_path):
    write_files(tmp_path, {"a.png": with_words(1), "b.png": with_words(2)})
    words.detect(tmp_path, progress=(steps := []).append)
    assert [(step.done, step.total) for step in steps] == [(1, 2), (2, 2)]
    with pytest.raises(ZeroDivisionError):
        words.detect(tmp_path, progress=lambda _: 1 / 0)


def test_results_pickle_and_draw_themselves(words, tmp_path):
    (file,) = write_files(tmp_path, {"a.png": with_words(2)})
    found = words.detect([np.full((64, 96, 3), 1, np.uint8), file])
    again = pickle.loads(pickle.dumps(found))
    assert (again, again.to_json(), again.to_records()) == (found, found.to_json(), found.to_records())
    assert [(row["query"], row["id"]) for row in again.to_records()] == [("one", "picture 1"), ("two", file)]
    for result in (again, again.by_object(), *map(pickle.loads, map(pickle.dumps, found))):
        assert "<img" in (page := result._repr_html_())
        assert "Cannot show" not in page
    assert "<bdi>two</bdi>" in found[1]._repr_html_()
    Image.new("RGB", (9, 9)).save(file)
    assert "has changed since it was looked at" in found[1]._repr_html_()
