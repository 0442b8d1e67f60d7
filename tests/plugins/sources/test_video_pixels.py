"""Frames that OpenCV alone gets wrong. `clips/make.sh` makes the clips."""

from pathlib import Path

import numpy as np
import pytest
from gridsearch_plugins.lib.media import true_frames
from gridsearch_plugins.lib.media.frame_samples import kept_frames
from gridsearch_plugins.lib.media.video import frames_at
from gridsearch_plugins.lib.media.wide_colour import Colours, for_a_screen

CLIPS = Path(__file__).parent / "clips"


def kept(name):
    frames = list(kept_frames(str(CLIPS / name), 0.5, lambda *_: None))
    for (time, _), pixels in frames:
        assert np.array_equal(next(frames_at(str(CLIPS / name), [time]))[1], pixels)
    return frames


@pytest.mark.parametrize("name", ["resized.ts", "resized.mp4", "resized.webm"])
@pytest.mark.parametrize("worth_seeking", [0, 20])
def test_each_frame_has_its_own_size(name, worth_seeking, monkeypatch):
    monkeypatch.setattr(true_frames, "_WORTH_SEEKING", worth_seeking)
    (_, small), (span, large) = kept(name)
    assert (small.shape, large.shape, span) == ((48, 64, 3), (128, 96, 3), (1, 2))
    assert np.array_equal(large[60, :, 0] > 128, np.arange(96) % 4 >= 2)


@pytest.mark.parametrize("name", ["hlg.mp4", "hlg.ts", "hlg.mov", "hlg-ffv1.mkv", "hlg.webm", "hlg-av1.mkv", "pq.mkv"])
def test_hdr_keeps_its_highlights(name):
    [(_, pixels)] = kept(name)
    ramp = pixels[32, :, 1].astype(int)
    assert (np.diff(ramp[::16]) > 0).all()
    # White paper lies at 75% of the HLG signal and 58% of the PQ signal.
    assert ramp[148 if name.startswith("pq") else 191] == pytest.approx(193, abs=6)


def test_a_trimmed_film_starts_where_its_edit_list_says():
    frames = kept("trimmed.mov")
    assert [span for span, _ in frames] == [(0, 0.5), (0.5, 1), (1, 1.3)]
    whole = frames_at(str(CLIPS / "steps.mp4"), [0.7, 1.2, 1.7])
    assert np.array_equal([pixels for _, pixels in frames], [pixels for _, pixels in whole])


def test_wide_colours_are_brought_to_those_of_a_screen():
    # The red of BT.709 is 0.627, 0.069 and 0.016 of the primaries of BT.2020.
    stored = np.rint(255 * np.array([[[0.6274, 0.0691, 0.0164], [0.2, 0.2, 0.2]]]) ** (1 / 2.4)).astype(np.uint8)
    red, grey = for_a_screen(stored, Colours(9, 1))[0].astype(int)
    assert red[0] > 250
    assert red[1:].max() < 20
    assert np.abs(grey - stored[0, 1]).max() <= 1


def test_interlaced_frames_are_filled():
    [(_, pixels)] = kept("interlaced.mp4")
    assert pixels[..., 0].min() > 240
