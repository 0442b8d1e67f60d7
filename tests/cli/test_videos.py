import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from films import drifting, turn, write_video

from gridsearch_core import Index
from gridsearch_core.cli import main
from gridsearch_core.demo import write_collection
from gridsearch_core.input.pictures import read_picture


def test_a_phones_video_is_indexed_upright_and_broken_ones_are_listed_quietly(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    scenes = write_collection(tmp_path, count=4)
    with_logo, without = (read_picture(scenes.photos / f"scene-0{number}.jpg").pixels for number in (1, 4))
    frames = [without] * 10 + [with_logo] * 20 + [without] * 10
    turn(Path(write_video(Path("films/phone.mp4"), [np.rot90(frame) for frame in frames], "mp4v")), 1)
    for name in ("unfinished.mkv", "unfinished.mp4"):
        whole = Path(write_video(path := Path("films", name), drifting(60), "mp4v")).read_bytes()
        path.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))

    # In a process of its own, since FFmpeg's verbosity is settled when it is first used.
    command = [sys.executable, "-m", "gridsearch_core.cli", "index", "films", "--index", "a.idx", "--frame-every", "1"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stderr == ""
    assert run.stdout.splitlines() == [
        "Skipped films/unfinished.mkv: the video is cut off or damaged.",
        "Skipped films/unfinished.mp4: the video is cut off or damaged, or has no pictures in a known codec.",
        "1 added, 0 replaced, 0 unchanged, 2 skipped. a.idx holds 0 pictures and 3 frames of 1 video.",
    ]
    with Index.open("a.idx") as index:
        [hit] = (hit for hit in index.search(scenes.logos["volpek"]) if hit.match)
        assert (hit.start, hit.end) == (1, 3)
        assert np.abs(index.preview(hit.id, 800).pixels - with_logo.astype(int)).mean() < 8

    with pytest.raises(SystemExit):
        main(["info", "--index", "a.idx"])
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert rows[2:5] == [["Pictures", "0"], ["Videos", "1"], ["Video", "frames", "3"]]


def test_a_bad_interval_leaves_no_index(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["index", str(tmp_path), "--index", str(tmp_path / "a.idx"), "--frame-every", "0"])
    assert "'--frame-every' must be a number of seconds" in capsys.readouterr().err
    assert not (tmp_path / "a.idx").exists()
