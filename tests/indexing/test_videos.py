import shutil
import threading
from pathlib import Path

import pytest
from films import slides, write_video, zero
from toys import PIPELINE, PLUGINS, keeps_descriptors, with_words, write_files

from gridsearch_core import Index, InputError, StoreError
from gridsearch_core.indexing import file_changes, file_records, intake, upkeep, vocabulary
from gridsearch_core.input.files import find_files

WORDS = range(40, 256, 30)


@pytest.fixture
def index(toy_index, tmp_path, monkeypatch):
    """Of a folder with one video, which shows 50 for a second and then 100, and one picture."""
    monkeypatch.chdir(tmp_path)
    write_video(Path("media/a.avi"), slides(50, 50, 100))
    write_files(Path("media"), {"p.png": with_words(7)})
    index = toy_index()
    index.add("media", metadata={"a.avi": {"year": 1993}})
    return index


@pytest.fixture
def extracted(monkeypatch):
    ids, extract = [], file_records.extracted_record
    monkeypatch.setattr(file_records, "extracted_record", lambda *given: ids.append(given[1].id) or extract(*given))
    return ids


def frames(index, name="media/a.avi"):
    """The start, end and stored word of each frame."""
    records = (record for record in index._latest().snapshot.records() if record.entry.file == full(name))
    return sorted((*record.entry.span, *set(record.columns["term/words"].tolist())) for record in records)


def tiled(words):
    return [(number / 2, number / 2 + 0.5, word) for number, word in enumerate(words)]


def full(name):
    return str(Path(name).resolve())


def years(index):
    return {Path(name).name: index.metadata(name).get("year") for name in index.ids() if "#" in name}


def interrupt(index, frames_committed):
    before = set(map(repr, index._latest().snapshot.entries()))

    def progress(_):
        if len(set(map(repr, index._latest().snapshot.entries())) - before) >= frames_committed:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.add("media", progress=progress)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(intake, "BATCH_PICTURES", 2)
    monkeypatch.setattr("gridsearch_core.indexing.workers._AHEAD_PER_THREAD", 1)


def test_a_video_is_stored_by_frame_and_found_by_time(index):
    assert frames(index) == [(0, 1, 50), (1, 1.5, 100)]
    assert years(index) == {"a.avi#t=0.000": 1993, "a.avi#t=1.000": 1993}
    [hit] = index.search(with_words(100))
    assert (hit.video, hit.time, hit.start, hit.end) == (full("media/a.avi"), 1, 1, 1.5)
    assert index.preview(hit.id).pixels[8, 8, 0] == 100
    info = index.info()
    assert (info.pictures, info.videos, info.frames) == (3, 1, 2)


def test_an_unchanged_or_touched_video_is_not_decoded(index, monkeypatch):
    monkeypatch.delattr(file_records, "_jobs")
    for _ in range(2):
        assert index.add("media").unchanged == [full("media/a.avi"), full("media/p.png")]
        Path("media/a.avi").touch()
    assert frames(index) == [(0, 1, 50), (1, 1.5, 100)]


def test_a_changed_video_leaves_no_stale_frame(index):
    path = write_video(Path("media/a.avi"), slides(150, 200, 200))
    assert index.add("media").replaced == [path]
    assert frames(index) == [(0, 0.5, 150), (0.5, 1.5, 200)]
    assert set(years(index).values()) == {1993}


@pytest.mark.parametrize("most_in_memory", [1, 1000])
def test_moves_copies_and_swaps_need_no_extraction(index, extracted, monkeypatch, most_in_memory):
    monkeypatch.setattr(file_changes, "MOST_IN_MEMORY", most_in_memory)
    write_video(Path("media/b.avi"), slides(150, 200))
    index.add("media")
    extracted.clear()
    shutil.move("media/a.avi", "media/c.avi")
    shutil.move("media/b.avi", "media/a.avi")
    shutil.copy("media/c.avi", "media/d.avi")
    report = index.add("media")
    assert report.moved == {full("media/a.avi"): full("media/c.avi"), full("media/b.avi"): full("media/a.avi")}
    assert (report.added, extracted) == ([full("media/d.avi")], [])
    assert [name for name, year in years(index).items() if year] == ["c.avi#t=0.000", "c.avi#t=1.000"]
    assert frames(index, "media/c.avi") == frames(index, "media/d.avi") == [(0, 1, 50), (1, 1.5, 100)]
    assert frames(index) == tiled([150, 200])


def test_prune(index):
    Path("media/a.avi").unlink()
    assert index.add("media", prune=True).pruned == [full("media/a.avi")]
    assert index.ids() == [full("media/p.png")]


def test_relocate(index, extracted):
    shutil.move("media", "moved")
    assert index.relocate("media", "moved") == 2
    assert (frames(index), frames(index, "moved/a.avi")) == ([], [(0, 1, 50), (1, 1.5, 100)])
    assert (len(index.add("moved").unchanged), extracted) == (2, [])


def test_metadata_names_the_video(index, extracted):
    Path("labels.csv").write_text("file,year\nmedia/a.avi,2001\n")
    index.set_metadata("labels.csv")
    assert list(years(index).values()) == ["2001"] * 2
    index.add("media/p.png", metadata={"media/a.avi": {"year": 2002}})
    assert (list(years(index).values()), extracted) == ([2002] * 2, [])


def test_retraining_decodes_the_same_frames_and_refuses_a_changed_video(index, monkeypatch):
    monkeypatch.setattr(vocabulary, "SETTLED_FEATURES", 1)
    monkeypatch.setattr(upkeep, "_FIRST_PASS", 4)
    write_video(Path("media/b.avi"), slides(*WORDS))
    index.add("media")
    index.retrain()
    assert not keeps_descriptors(index)
    index.retrain()
    assert (frames(index, "media/b.avi"), years(index)["a.avi#t=1.000"]) == (tiled(WORDS), 1993)
    write_video(Path("media/b.avi"), slides(*WORDS[::-1]))
    with pytest.raises(StoreError, match=r"changed since it was indexed: .*b\.avi\."):
        index.retrain()


@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("name", ["media/a.avi", "media/new.avi"])
@pytest.mark.parametrize("committed", [2, 4, 6])
def test_an_interrupted_video_is_taken_up_again(index, extracted, name, committed):
    path = write_video(Path(name), slides(*WORDS, 20))
    interrupt(index, committed)
    extracted.clear()
    assert path not in index.add("media").unchanged
    assert frames(index, name) == tiled([*WORDS, 20])
    assert len(extracted) == len(WORDS) + 1 - committed
    assert path in index.add("media").unchanged


@pytest.mark.usefixtures("small_batches")
def test_the_stored_frames_of_an_interrupted_video_are_not_sampled_again(index):
    write_video(Path("media/b.avi"), slides(*WORDS, *WORDS))
    interrupt(index, 10)
    steps = []
    index.add("media", progress=steps.append)
    assert {step.done for step in steps if "video" in step.stage} == {0, 5, 6, 7}
    assert frames(index, "media/b.avi") == tiled([*WORDS, *WORDS])
    assert full("media/b.avi") in index.add("media").unchanged


def test_damage_is_reported_and_no_appearance_crosses_it(index):
    path = Path(write_video(Path("media/b.mkv"), slides(*[200] * 16)))
    zero(path, 0.4, 0.45)
    report = index.add("media")
    [skipped] = report.skipped
    assert report.added == [str(path)]
    assert skipped.path.startswith(f"{path}#t=")
    before, after = sorted((hit.start, hit.end) for hit in index.search(with_words(200)) if hit.video == str(path))
    assert (before[0], after[1]) == (0, 8)
    assert f"damaged from {before[1]:.1f} to {after[0]:.1f} s" in skipped.reason
    assert index.add("media").unchanged.count(str(path)) == 1


@pytest.mark.usefixtures("small_batches")
def test_a_part_is_not_copied_for_the_whole(index):
    write_video(Path("media/b.avi"), slides(*WORDS))
    interrupt(index, 2)
    shutil.move("media/b.avi", "media/c.avi")
    index.add("media", prune=True)
    assert (frames(index, "media/b.avi"), frames(index, "media/c.avi")) == ([], tiled(WORDS))


@pytest.mark.usefixtures("small_batches")
def test_a_video_that_fails_late_leaves_nothing(index):
    path = write_video(Path("media/b.avi"), slides(*WORDS))
    [skipped] = index.add("media", progress=lambda step: step.done == 3 and Path(path).touch()).skipped
    assert (skipped.path, skipped.reason) == (path, "it changed while it was being read")
    assert frames(index, path) == []


def test_a_broken_video_is_listed_and_its_earlier_state_stays(index):
    path = Path("media/a.avi")
    path.write_bytes(path.read_bytes()[:-300])
    [skipped] = index.add("media").skipped
    assert (skipped.path, skipped.reason) == (full(path), "the video is cut off or damaged")
    assert frames(index) == [(0, 1, 50), (1, 1.5, 100)]


def test_one_video_is_extracted_on_all_threads_and_progress_moves_while_nothing_happens(tmp_path, monkeypatch):
    together, extract, steps = threading.Barrier(3, timeout=30), file_records.extracted_record, []
    monkeypatch.setattr(file_records, "extracted_record", lambda *given: (together.wait(), extract(*given))[1])
    index = Index.create(tmp_path / "index", PIPELINE, plugins=PLUGINS, threads=3)
    index.add(write_video(tmp_path / "a.avi", slides(50, 100, *[150] * 8)), progress=steps.append)
    assert len(index) == 3
    assert {(step.done, step.total) for step in steps if "video" in step.stage} == {(n, 5) for n in range(5)}


def test_a_link_to_a_video_without_a_suffix(index):
    shutil.move(write_video(Path("b.avi"), slides(150)), "0f3a")
    Path("media/b.avi").symlink_to("../0f3a")
    assert index.add("media").added == [full("0f3a")]
    assert frames(index, "0f3a") == tiled([150])


@pytest.mark.parametrize("every", [0, -1, float("nan"), float("inf"), True, "1", None])
def test_a_bad_interval(index, every):
    with pytest.raises(InputError, match="'frame_every' must be a number of seconds"):
        index.add("media", frame_every=every)


def test_folders_of_queries_hold_only_pictures(index):
    assert find_files("media", exclude=index.path).files == [Path(full("media/p.png"))]
