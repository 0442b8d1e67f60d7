"""Columns of entries, against plain lists and dictionaries."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import with_words

from gridsearch_core.store import entries as entries_module
from gridsearch_core.store.entries import UNCOUNTED, Entries, Entry, entry_columns, keys_of

TEXT = st.text('a#é\0\udcff😀"', max_size=3)
VALUE = TEXT | st.integers() | st.booleans() | st.floats(allow_nan=False, allow_infinity=False)
DIGESTS = ["0" * 32, "f" * 32, "0123456789abcdef" * 2]


@st.composite
def any_entry(draw):
    holder, metadata = "/" + draw(TEXT), draw(st.dictionaries(TEXT, VALUE, max_size=3))
    size = draw(st.tuples(st.integers(1, 200_000), st.integers(1, 200_000)))
    if draw(st.booleans()):
        return Entry(holder, size, metadata=metadata)
    place = draw(st.sampled_from(["", "#page=2", "#member=é\udcff.tif#page=1", "#t=0.000"]))
    stamp = draw(st.tuples(st.integers(0, 2**40), st.integers(-(2**62), 2**62), st.integers(0, 2**62)))
    span, parts = (0.0, 0.5) if "t=" in place else None, draw(st.sampled_from([UNCOUNTED, 0, 1, 500_000]))
    return Entry(holder + place, size, draw(st.sampled_from(DIGESTS)), stamp, metadata, span, place, parts)


SEGMENTS = st.lists(any_entry(), min_size=1, max_size=8)


def stored(entries):
    return Entries(entry_columns(entries))


@given(SEGMENTS, st.data())
def test_entries_come_back_as_written(written, data):
    entries, numbers = stored(written), data.draw(st.lists(st.integers(0, len(written) - 1)))
    # As text, which tells 1 from 1.0 and True, and shows the order of the keys.
    assert repr(entries.read(numbers)) == repr([written[number] for number in numbers])
    assert [entries[number] for number in range(len(entries))] == written


@given(SEGMENTS)
def test_look_ups_equal_a_scan(written):
    entries = stored(written)
    for by in ("id", "holder"):
        for name in {"absent", *(getattr(entry, by) for entry in written)}:
            wanted = [number for number, entry in enumerate(written) if getattr(entry, by) == name]
            assert entries.with_keys(by, keys_of([name])).tolist() == wanted
    for digests in ([], DIGESTS[1:2], DIGESTS[1:]):
        assert entries.with_digests(digests).tolist() == [n for n, e in enumerate(written) if e.digest in digests]
    assert entries.keys == sorted({key for entry in written for key in entry.metadata})
    for number, key in enumerate(entries.keys):
        (pictures, which), values = entries.cells(number), entries.values(number)
        found = {picture: values[value] for picture, value in zip(pictures.tolist(), which, strict=True)}
        assert repr(found) == repr({n: e.metadata[key] for n, e in enumerate(written) if key in e.metadata})


def test_a_time_that_64_bits_cannot_hold_is_stored_as_the_nearest_that_they_can():
    entry = Entry("/late.png", (9, 9), DIGESTS[1], (5, 2**63 + 7, -(2**64)))
    assert stored([entry])[0] == replace(entry, stamp=(5, 2**63 - 1, -(2**63)))


def frame(holder, number, member=""):
    place = f"{member}#t={number / 2:.3f}"
    return Entry(holder + place, (9, 9), DIGESTS[1], (1, 2, 3), {}, (number / 2, number / 2 + 0.5), place)


@given(st.permutations([frame(name, n) for name in ("/a.mp4", "/copy.mp4") for n in range(3)]), st.data())
def test_videos_are_told_apart_in_any_order_and_with_any_frames_removed(frames, data):
    mask = np.array(data.draw(st.lists(st.booleans(), min_size=6, max_size=6)))
    assert stored(frames).videos(mask) == {entry.video for entry, kept in zip(frames, mask, strict=True) if kept}


@pytest.mark.parametrize(
    "frames",
    [
        [frame("/a.mp4", 0), frame("/copy.mp4", 1)],
        [frame("/a.zip", n, f"#member={name}") for name in ("a.mp4", "copy.mp4") for n in range(2)],
    ],
    ids=["files", "members"],
)
def test_two_copies_of_one_video_are_two(frames):
    assert len(stored(frames).videos(np.ones(len(frames), bool))) == 2


def test_names_that_share_a_key_are_not_confused(toy_index, monkeypatch):
    monkeypatch.setattr(entries_module, "xxhash", SimpleNamespace(xxh3_64_intdigest=lambda name: 7))
    index = toy_index({name: with_words(1) for name in "abc"})
    index.remove("b")
    assert [name in index for name in "abcd"] == [True, False, True, False]
