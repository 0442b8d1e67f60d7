"""A stored index of format 2, whose files are not here. `tests/fixtures/make_index.py` made it and its record."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import xxhash
from faults.harness import MANIFEST
from faults.test_damage import flip
from faults.test_format import arrays_of
from faults.test_format_1 import on_disk

from gridsearch_core import DamagedIndexError, Index

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-2"
RECORDED = json.loads(FIXTURE.with_suffix(".json").read_bytes())
MAKER = runpy.run_path(str(FIXTURE.parent / "make_index.py"))
STORED = json.loads((FIXTURE / MANIFEST).read_bytes())
PHOTO, PAGE, FRAME = (f"/format-2/{name}" for name in ("café.jpg", "book.tif#page=1", "film.avi#t=0.000"))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "index")


def assert_is_as_recorded(index):
    contents, colours, matches = (MAKER[part](index) for part in ("contents", "colours", "matches"))
    assert contents == {part: RECORDED[part] for part in ("pictures", "columns", "absent")}
    assert colours == {name: pytest.approx(own, abs=2) for name, own in RECORDED["colours"].items()}
    for logo, boxes in RECORDED["matches"].items():
        assert matches[logo] == {name: pytest.approx(box, abs=8) for name, box in boxes.items()}


def test_the_record_has_what_went_in():
    assert [list(boxes) for boxes in RECORDED["matches"].values()] == [[PHOTO], [PAGE], [FRAME]]
    assert RECORDED["pictures"][PHOTO][1] == {"shop": "north", "tags": ["red", "sale"], "price": 1.5}
    assert RECORDED["absent"] == {"/format-2/away.png": {"": {"shop": "south"}}}
    assert len(RECORDED["pictures"]) == 6
    assert [len(segment["deleted"]) for segment in STORED["segments"]] == [1, 0]
    wanted = np.asarray(MAKER["picture"](0)).reshape(3, 100, 4, 100, 3).mean(axis=(1, 3))
    assert RECORDED["colours"][PHOTO] == pytest.approx(wanted.ravel(), abs=3)


def test_it_opens_whole_and_answers_and_nothing_is_written(folder):
    with Index.open(folder) as index:
        assert_is_as_recorded(index)
        assert (index.info().format_version, index.info().videos, index.info().frames) == (2, 1, 2)
        assert [one.id for one in index.pictures(where={"tags": "red", "taken": {"<": "2000-01-01"}}).pictures] == [
            PHOTO
        ]
        assert index.verify() == sum(map(len, on_disk(FIXTURE).values()))
    assert on_disk(folder) == on_disk(FIXTURE)


def test_it_takes_changes(folder):
    scene = MAKER["scene"](0)
    with Index.open(folder) as index:
        index.add_image("new", scene.image, {"shop": "west"})
        index.compact()
        assert {hit.id for hit in index.search(scene.image, scene.boxes["volpek"]) if hit.match} == {"new", PHOTO}
        assert MAKER["contents"](index)["pictures"].items() > RECORDED["pictures"].items()


def test_damage_in_a_block_is_found_when_it_is_read(folder):
    file = STORED["segments"][0]["arrays"]
    (start,) = (start for name, start, _ in file["extents"]["arrays"] if name == "column/points/sift")
    flip(folder / file["name"], start)
    with Index.open(folder) as index, pytest.raises(DamagedIndexError, match=file["name"]):
        MAKER["matches"](index)


def unpacked(arrays, column):
    """Each picture's rows."""
    bits = np.unpackbits(arrays[f"column/{column}"].view(np.uint8), bitorder="little")
    masks, pictures = arrays[f"masks/{column}"], []
    for (word, mask), rows in zip(arrays[f"packing/{column}"], np.diff(arrays[f"starts/{column}"]), strict=True):
        is_stored = np.unpackbits(masks[mask : mask + 1].view(np.uint8), bitorder="little") > 0
        whole = np.zeros((rows, len(is_stored)), np.uint8)
        whole[:, is_stored] = bits[64 * word :][: rows * is_stored.sum()].reshape(rows, -1)
        pictures.append(np.packbits(whole, axis=1, bitorder="little").view(masks.dtype))
    return pictures


def test_a_reader_of_packed_columns_and_blocks_written_from_the_description():
    segment = STORED["segments"][0]
    path = FIXTURE / segment["arrays"]["name"]
    arrays, content = arrays_of(path), path.read_bytes()
    ids = np.split(arrays["entry/ids"], arrays["entry/ids_starts"][1:-1])
    for number, (name, rows) in enumerate(zip(ids, unpacked(arrays, "points/sift"), strict=True)):
        if number not in segment["deleted"]:
            recorded = RECORDED["columns"][name.tobytes().decode()]["points/sift"]
            assert xxhash.xxh3_64_hexdigest(rows.astype("<i8").tobytes()) == recorded

    postings, offsets = arrays["postings/words"], arrays["offsets/words"]
    rows = arrays["starts/term/words"][postings >> 18] + (postings & 0x3FFFF)
    assert len(arrays["terms/words"]) == 0
    np.testing.assert_array_equal(
        arrays["column/term/words"][rows], np.arange(len(offsets) - 1).repeat(np.diff(offsets))
    )

    with_blocks = [extent for extent in segment["arrays"]["extents"]["arrays"] if f"blocks/{extent[0]}" in arrays]
    assert {name for name, *_ in with_blocks} == {"column/points/sift", "column/payload/words", "postings/words"}
    for name, start, stop in with_blocks:
        blocks = (content[max(start, at) : min(at + 4096, stop)] for at in range(start - 16, stop, 4096))
        assert arrays[f"blocks/{name}"].tolist() == list(map(xxhash.xxh3_64_intdigest, blocks))
