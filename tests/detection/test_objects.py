"""How a detector is given its objects."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from detection.collages import names, toy_detector
from source_files import svg
from toys import with_words, write_files

from gridsearch_core import InputError, QueryError, Stored


def test_a_folder_has_an_object_for_each_picture_and_subfolder(tmp_path):
    pictures = {"fox.png": 1, "owl/day.png": 2, "owl/more/night.png": 3, ".hidden.png": 4}
    write_files(tmp_path, {name: with_words(word) for name, word in pictures.items()})
    (tmp_path / "fox.svg").write_bytes(svg('<rect width="200" height="100" fill="#050000"/>'))
    detector = toy_detector(tmp_path)
    assert (detector.names, detector.skipped) == (["fox", "owl"], [])
    found = detector.detect(with_words(word) for word in (1, 5, 2, 3, 4))
    assert [(one.name, one.example) for one in found] == [("fox", 0), ("fox", 1), ("owl", 0), ("owl", 1)]


def test_one_file_is_one_object(tmp_path):
    (file,) = write_files(tmp_path, {"fox.png": with_words(1)})
    assert toy_detector(file).names == ["fox"]


def test_unusable_examples_are_listed_and_cost_the_others_nothing(tmp_path):
    write_files(tmp_path, {"fox/good.png": with_words(1), "plain.png": with_words()})
    (tmp_path / "fox/cut.png").write_bytes((tmp_path / "fox/good.png").read_bytes()[:40])
    (tmp_path / "empty").mkdir()
    detector = toy_detector(tmp_path)
    assert detector.names == ["fox"]
    assert [Path(one.path).name for one in detector.skipped] == ["empty", "cut.png", "plain.png"]
    assert "too plain" in detector.skipped[2].reason
    assert detector.detect(with_words(1)).by_object().skipped == detector.skipped


def test_objects_of_which_none_can_be_used_are_refused_with_the_cause(tmp_path):
    for objects, cause in [
        (tmp_path, "no object to look for"),
        (tmp_path / "typo", "does not exist"),
        ("", "not the name of a file"),
        ({"fox": with_words()}, "too plain"),
        ({"fox": []}, "has no example"),
        ({"fox": tmp_path / "gone.png"}, "gone.png"),
        ({"fox": Stored("a")}, "Stored"),
        ({3: with_words(1)}, "must be a string"),
    ]:
        with pytest.raises(InputError, match=cause):
            toy_detector(objects)


def test_a_box_chooses_the_part_of_an_example(tmp_path):
    sheet = with_words(1)
    sheet[40, 70, 0] = 2
    (file,) = write_files(tmp_path, {"sheet.png": sheet})
    for source in (file, sheet):
        detector = toy_detector({"left": (source, (0, 0, 40, 30)), "right": [(source, (50, 30, 96, 64))]})
        assert names(detector.detect([with_words(2), with_words(1)])) == ["right", "left"]


def test_objects_are_added_replaced_and_removed():
    detector, pictures = toy_detector({}), [with_words(1), with_words(2)]
    assert detector.detect(pictures) == []
    detector.add("fox", with_words(1))
    assert [one.id for one in detector.detect(pictures)] == ["picture 1"]
    detector.add("fox", [with_words(2)])
    with pytest.raises(QueryError, match="too plain"):
        detector.add("fox", [with_words(1), with_words()])
    assert [one.id for one in detector.detect(pictures)] == ["picture 2"]
    detector.remove("fox")
    assert (detector.names, detector.detect(pictures)) == ([], [])
    with pytest.raises(InputError, match="no object named 'fox'"):
        detector.remove("fox")


def test_an_example_outlasts_changes_to_its_array_and_to_the_working_folder(tmp_path, monkeypatch):
    write_files(tmp_path, {"owl.png": with_words(2)})
    monkeypatch.chdir(tmp_path)
    detector = toy_detector({"fox": (array := with_words(1)), "owl": "owl.png"}, cache=tmp_path / "cache")
    array[:] = 0
    monkeypatch.chdir(tmp_path / "cache")
    for file in Path().iterdir():
        file.unlink()
    assert names(detector.detect([with_words(1), with_words(2)])) == ["fox", "owl"]
    assert [detector.icon(name).pixels.max() for name in detector.names] == [1, 2]


def test_threads_detect_while_others_add():
    detector = toy_detector({"1": with_words(1)})

    def work(word):
        detector.add(str(word), with_words(word))
        return names(detector.detect([with_words(1), with_words(word)]))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(2, 8))) == [["1", str(word)] for word in range(2, 8)]
    assert sorted(detector.names) == list("1234567")
