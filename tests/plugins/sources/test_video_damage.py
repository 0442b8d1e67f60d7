import math
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from films import drifting, retime, write_video, zero
from gridsearch_plugins.lib.media import losses
from gridsearch_plugins.lib.media.frame_samples import kept_frames

from gridsearch_core import PictureError

CODECS = {"mp4": "mp4v", "avi": "XVID", "mkv": "mp4v", "wmv": "WMV2", "flv": "FLV1", "webm": "VP80"}
STREAMS = {"ts": "mp4v", "m2ts": "mp4v", "mpg": "mp4v"}
FRAMES = [np.roll(frame, number, axis=0) for number, frame in enumerate(drifting(80, (48, 64)))]


def read(path):
    """The frames by their span, and the spans that are lost."""
    parts = list(kept_frames(str(path), 0.1, lambda *_: None))
    return {span: pixels for span, pixels in parts if pixels is not None}, [s for s, pixels in parts if pixels is None]


def assert_right_or_reported(path, whole):
    frames, lost = read(path)
    assert lost
    assert all(np.array_equal(pixels, whole[span]) for span, pixels in frames.items())
    spans = sorted([*frames, *lost])
    assert all(one[1] == other[0] for one, other in pairwise([(0, 0), *spans]))
    assert spans[-1][1] in (8, math.inf)
    return frames, lost


@pytest.mark.parametrize(("suffix", "codec"), (CODECS | STREAMS).items())
def test_a_zeroed_middle_is_reported_and_the_rest_keeps_its_times(tmp_path, suffix, codec):
    path = Path(write_video(tmp_path / f"a.{suffix}", FRAMES, codec))
    whole, lost = read(path)
    assert (len(whole), lost) == (80, [])
    zero(path, 0.4, 0.6)
    frames, _ = assert_right_or_reported(path, whole)
    assert (1, 1.1) in frames
    assert suffix in ("avi", "webm") or (7.9, 8) in frames


@pytest.mark.parametrize(("suffix", "codec"), STREAMS.items())
def test_a_stream_that_is_cut_off_is_indexed_that_far(tmp_path, suffix, codec):
    path = Path(write_video(tmp_path / f"a.{suffix}", FRAMES, codec))
    whole, _ = read(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 77])
    frames, [(_, end)] = assert_right_or_reported(path, whole)
    assert len(frames) > 30
    assert end == math.inf


def test_a_transport_stream_may_end_between_frames_but_not_between_a_frames_packets(tmp_path):
    path = Path(write_video(tmp_path / "a.ts", drifting(14), "mpg2"))
    data = path.read_bytes()
    packets = [data[at : at + 188] for at in range(0, len(data), 188)]
    starts = [number for number, packet in enumerate(packets) if packet[1:3] == b"\x41\0"]
    for count, is_cut in [(starts[10] + 3, True), (starts[12] + 1, True), (starts[13], False)]:
        path.write_bytes(b"".join(packets[:count]))
        assert bool(read(path)[1]) == is_cut


@pytest.mark.parametrize("fourcc", ["mp4v", "mpg2"])
def test_a_frame_that_happens_to_fill_its_last_packet_is_whole(tmp_path, monkeypatch, fourcc):
    monkeypatch.setattr(losses, "may_end_inside_a_frame", lambda _: True)
    for count in range(8, 14):
        assert read(write_video(tmp_path / "a.ts", drifting(count), fourcc))[1] == []


def test_a_clock_whose_start_is_lost_gives_no_times(tmp_path):
    path = Path(write_video(tmp_path / "a.mkv", FRAMES, "mp4v"))
    zero(path, path.read_bytes().index(b"\x1fC\xb6u") / path.stat().st_size, 0.3)
    with pytest.raises(PictureError, match="damaged"):
        read(path)


def test_padding_behind_an_avi_files_index_is_no_damage(tmp_path):
    path = Path(write_video(tmp_path / "a.avi", FRAMES[:6], "XVID"))
    data = path.read_bytes() + bytes(5000)
    path.write_bytes(data[:4] + (len(data) - 8).to_bytes(4, "little") + data[8:])
    assert read(path)[1] == []


def test_long_stills_and_black_uncompressed_frames_are_no_damage(tmp_path):
    path = Path(write_video(tmp_path / "a.mp4", FRAMES[:6], "mp4v"))
    retime(path, [1, 600, 1, 30, 1, 1])
    assert read(path)[1] == []
    black = [FRAMES[0], 0 * FRAMES[0], FRAMES[1]]
    assert read(write_video(tmp_path / "a.avi", black, "RGBA"))[1] == []
