import os
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from films import drifting, retime, slides, stretch, turn, write_video
from gridsearch_plugins.lib.media import capture
from gridsearch_plugins.lib.media.frame_samples import kept_frames
from gridsearch_plugins.lib.media.video import frames_at

from gridsearch_core import PictureError

LOSSY = {"mp4": "mp4v", "mov": "mp4v", "avi": "XVID", "mkv": "mp4v", "wmv": "WMV2", "flv": "FLV1", "webm": "VP80"}


def kept(path, every=0.5):
    return list(kept_frames(str(path), every, lambda *_: None))


def read_frame(path, time):
    [(_, pixels)] = frames_at(path, [time])
    return pixels


def spans(path, every=0.5):
    return [span for span, _ in kept(path, every)]


def reason(path):
    with pytest.raises(PictureError) as caught:
        kept(path)
    return caught.value.reason


@pytest.mark.parametrize(("suffix", "codec"), [*LOSSY.items(), ("ts", "mp4v"), ("mpg", "mp4v")])
def test_spans_tile_the_video_and_each_frame_is_found_again(tmp_path, suffix, codec):
    frames = kept(path := write_video(tmp_path / f"a.{suffix}", drifting(40), codec))
    assert [span for span, _ in frames] == list(pairwise(np.arange(0, 4.1, 0.5)))
    for (time, _), pixels in frames:
        assert np.array_equal(read_frame(path, time), pixels)
    together = frames_at(path, [time for (time, _), _ in reversed(frames)])
    assert np.array_equal([pixels for _, pixels in together], [pixels for _, pixels in frames])


def test_the_interval_is_an_option(tmp_path):
    path = write_video(tmp_path / "a.avi", slides(50, 100, 150, 200, seconds=0.2))
    assert spans(path, 0.4) == [(0, 0.4), (0.4, 0.8)]
    assert spans(path, 0.001) == [(0, 0.2), (0.2, 0.4), (0.4, 0.6), (0.6, 0.8)]
    assert spans(path, 60) == [(0, 0.8)]


def test_a_frame_that_stays_between_two_samples_is_kept(tmp_path):
    path = write_video(tmp_path / "a.mp4", drifting(30), "mp4v")
    retime(Path(path), [1, 1, 98, *[1] * 7, 43, *[1] * 19])
    frames = kept(path)
    assert [span[0] for span, _ in frames] == [0, 0.2, 10, 10.5, 10.7, 15, 15.5, 16, 16.5]
    for (time, _), pixels in frames:
        assert np.array_equal(read_frame(path, time), pixels)
    with pytest.raises(PictureError, match=r"no frame at 5\.000 s"):
        read_frame(path, 5)


def test_noise_is_a_repeat_but_a_small_faint_logo_is_not(tmp_path):
    [still], random = drifting(1, (720, 1280)), np.random.default_rng(0)
    frames = [(still * 0.7 + 20 + random.normal(0, 4, (720, 1280, 1))).astype(np.uint8) for _ in range(6)]
    for frame in frames[2:4]:
        frame[301:317, 601:617] += 35
    assert spans(write_video(tmp_path / "a.avi", frames, "MJPG"), 0.1) == [(0, 0.2), (0.2, 0.4), (0.4, 0.6)]


def test_a_slow_fade_adds_up(tmp_path):
    assert len(spans(write_video(tmp_path / "a.avi", slides(*range(0, 200, 5))))) >= 5


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("width", [128, 256])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_are_upright_with_square_pixels(tmp_path, quarters, width, mirrored):
    path = write_video(tmp_path / "a.mp4", drifting(3), "mp4v")
    stored = read_frame(path, 0).repeat(width // 128, axis=1)
    stretch(Path(path), width, 96)
    turn(Path(path), quarters, mirrored)
    [(_, pixels)] = kept(path)
    assert np.array_equal(read_frame(path, 0), pixels)
    assert np.abs(pixels - np.rot90(stored, -quarters)[:, :: -1 if mirrored else 1].astype(int)).mean() < 3


@pytest.mark.parametrize("name", ["%03d.avi", "concat:a.avi|a.avi", os.fsdecode(b"caf\xe9.avi"), "a#t=1.avi"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.move(write_video(tmp_path / "new.avi", slides(50, 100)), name)
    assert read_frame(name, 0.5)[8, 8, 0] == 100


@pytest.mark.parametrize("tag", [b"", b"ID3\3\0\0\0\0\0\0"])
@pytest.mark.parametrize(
    "playlist",
    [b"ffconcat version 1.0\nfile a.ts\n", b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_is_not_followed(tmp_path, monkeypatch, tag, playlist):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.ts", drifting(10), "mp4v")
    Path("list.mp4").write_bytes(tag + playlist)
    assert reason("list.mp4").startswith("it is not a video in a known format")


@pytest.mark.parametrize(("suffix", "codec"), LOSSY.items())
@pytest.mark.parametrize("reserved", [False, True])
def test_half_a_download_is_refused(tmp_path, suffix, codec, reserved):
    path = Path(write_video(tmp_path / f"a.{suffix}", drifting(60), codec))
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole) * reserved, b"\0"))
    assert "damaged" in reason(path)


def test_recordings_joined_end_to_end_are_not_taken_for_the_first(tmp_path):
    path = Path(write_video(tmp_path / "a.ts", drifting(40), "mp4v"))
    path.write_bytes(path.read_bytes() * 2)
    assert reason(path).startswith("its clock jumps back after 3.9 s")


def test_an_old_opencv_is_named(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.avi", slides(50))
    monkeypatch.setattr(capture.cv2, "getVersionMajor", lambda: 4)
    assert reason(path).startswith("videos need OpenCV 5.1 or later")


def test_a_failing_disk_raises(tmp_path, monkeypatch):
    path, take = write_video(tmp_path / "a.mkv", drifting(20)), capture.FileStream.take

    def failing(stream, size):
        if stream.tell() > Path(path).stat().st_size / 2:
            raise OSError("the drive is gone")
        return take(stream, size)

    monkeypatch.setattr(capture.FileStream, "take", failing)
    with pytest.raises(OSError, match="the drive is gone"):
        kept(path)


def test_other_refusals(tmp_path, monkeypatch):
    (tmp_path / "empty.mp4").touch()
    os.mkfifo(tmp_path / "pipe.mp4")
    assert reason(tmp_path / "empty.mp4") == "the file is empty"
    assert reason(tmp_path / "pipe.mp4") == "it is not a regular file"
    assert reason(tmp_path / "none.mp4") == "the file does not exist"
    monkeypatch.setattr(capture, "MAX_FRAME_PIXELS", 6000)
    assert reason(write_video(tmp_path / "a.avi", slides(50))).startswith("it is too large, 96 x 64")
