"""Reading an index's files again at another resolution."""

from contextlib import suppress
from pathlib import Path

import pytest
import toys
from bundles import tiff, write
from films import slides, write_video

from gridsearch_core import ConfigError, Index, StoreError
from gridsearch_core.indexing import intake
from gridsearch_core.store.snapshot import Snapshot


@pytest.fixture
def files(tmp_path):
    names = toys.write_files(tmp_path / "files", {"a.png": toys.dotted(0), "b.png": toys.dotted(1)})
    document = write(tmp_path / "files" / "c.tif", tiff([toys.dotted(seed) for seed in (2, 3, 4)]))
    return [*names, document, write_video(tmp_path / "files" / "d.mkv", slides(1, 2))]


@pytest.fixture
def index(toy_index, files):
    index = toy_index({"memory": toys.dotted(9)})
    index.add(files)
    index.set_metadata({name: {"number": number} for number, name in enumerate(index.ids())})
    return index


def sides(index):
    return {record.entry.id: max(record.working_size) for record in Snapshot.latest(index.path).records()}


def labels(index):
    return {picture.id: picture.metadata for picture in index.pictures().pictures}


def test_every_file_is_read_again_and_each_picture_keeps_its_metadata(index, files):
    before, other = labels(index), Index.open(index.path, plugins=toys.PLUGINS)
    assert index.reindex().replaced == []
    assert index.reindex(detail=0.25).replaced == files
    assert (labels(index), sides(index)) == (before, dict.fromkeys(before, 200) | {"memory": toys.SIZE})
    assert (index.reindex().replaced, index.add(files).unchanged) == ([], files)
    other.add_image("later", toys.dotted(8))
    assert sides(index)["later"] == 200
    assert "memory" in [hit.id for hit in index.search(toys.dotted(9))]


def test_pictures_whose_files_are_away_stay_as_they_are(index, files):
    index.remove(f"{files[2]}#page=3")
    before = labels(index)
    for name in files[1:]:
        Path(name).unlink()
    report = index.reindex(detail=0.25)
    assert (report.replaced, [one.path for one in report.skipped]) == (files[:1], files[1:])
    assert (labels(index), sides(index)) == (before, dict.fromkeys(before, toys.SIZE) | {files[0]: 200})


@pytest.mark.parametrize("commits", [1, 3, 4, 6])
def test_an_interrupted_run_loses_nothing_and_resumes(index, files, monkeypatch, commits):
    monkeypatch.setattr(intake, "BATCH_PICTURES", 1)
    before, commit, made = labels(index), intake.Intake.commit, []

    def commit_and_stop(self, to_come):
        made.append(commit(self, to_come))
        if len(made) == commits:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(intake.Intake, "commit", commit_and_stop)
        index.reindex(detail=0.25)
    assert (labels(index), list(sides(index).values()).count(200)) == (before, commits)
    index.reindex()
    assert (labels(index), sides(index)) == (before, dict.fromkeys(before, 200) | {"memory": toys.SIZE})
    assert index.add(files).unchanged == files


def test_a_video_keeps_its_frames_unless_it_is_sampled_anew(toy_index, tmp_path):
    index = toy_index()
    index.add(film := write_video(tmp_path / "film.mkv", slides(50, 100, 150, 200)), frame_every=1)
    index.set_metadata({name: {"shop": "north"} for name in index.ids()})
    before = {entry.id: entry for entry in Snapshot.latest(index.path).entries()}
    assert index.reindex(detail=0.25).replaced == [film]
    assert {entry.id: entry for entry in Snapshot.latest(index.path).entries()} == before
    assert (set(sides(index).values()), index.add(film).unchanged) == ({200}, [film])
    index.reindex(detail=0.5, frame_every=0.5)
    assert len(index) > len(before)


def test_the_resolution_stays_if_no_file_can_be_read(index, files):
    before = index.info()
    Path(files[0]).write_text("no picture")
    for name in files[1:]:
        Path(name).unlink()
    with pytest.raises(StoreError, match=r"resolution is unchanged.*a\.png"):
        index.reindex(detail=0.25)
    assert index.info() == before


def test_a_wrong_detail_changes_nothing(index):
    before = index.info()
    with pytest.raises(ConfigError, match="detail"):
        index.reindex(detail=0)
    assert index.info() == before


def test_the_command(gridsearch, index, files):
    before = labels(index)
    Path(files[0]).unlink()
    run = gridsearch("reindex", "--index", index.path, "--detail", 0.25, "--plugin", toys.__file__)
    assert run.code == 0
    assert "Skipped files/a.png" in run.out and "Read 3 files again." in run.out
    assert labels(index) == before


def test_a_size_that_was_chosen_on_top_of_a_preset_stays(tmp_path):
    with Index.create(tmp_path / "fixed", {"extends": "default", "index": {"size": 800}}) as index:
        index.reindex()
        assert index.info().config["index"]["size"] == 800
