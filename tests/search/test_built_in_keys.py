"""`folder`, `taken` and `added`, which need no table."""

import json
import shutil
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path

import pytest
import toys
from films import slides, write_video
from PIL import ExifTags, Image

from gridsearch_core import Index, InputError
from gridsearch_core.indexing import transfer
from gridsearch_core.input.pictures import read_picture
from gridsearch_core.store import writer
from gridsearch_core.store.records import PIXELS
from gridsearch_core.store.snapshot import Snapshot

FILES = ["photos/a.png", "photos/2021/b.png", "photos/2021/may/c.png", "photos/2021-old/d.png", "scans/may/e.png"]


@pytest.fixture
def index(toy_index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toys.write_files(Path(), {name: toys.with_words(1, number + 2) for number, name in enumerate(FILES)})
    index = toy_index({"photos/2021/m": toys.with_words(1)})
    index.add(["photos", "scans"])
    return index


def stems(index, **where):
    return "".join(sorted(Path(picture.id).stem for picture in index.pictures(where=where).pictures))


def photograph(path, time, zone=None):
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "2001:01:01 00:00:00"
    tags = {ExifTags.Base.DateTimeOriginal: time, ExifTags.Base.OffsetTimeOriginal: zone}
    exif[ExifTags.IFD.Exif] = {tag: value for tag, value in tags.items() if value}
    Image.fromarray(toys.with_words(1)).save(path, exif=exif.tobytes())
    return path


def test_a_folder_as_people_type_it(index, tmp_path, monkeypatch):
    for typed in ("photos/2021", "./photos/2021/", "photos\\2021", "Photos/2021", tmp_path / "photos/2021", 2021):
        assert stems(index, folder=typed) == "bc"
    assert stems(index, folder=["scans", "2021/may"]) == "ce"
    assert stems(index, folder={"=": "photos", "!=": "photos/2021"}) == "ad"
    assert stems(index, folder={"!=": "."}) == "m"
    for typed, cause in (("may", "could be"), ("photos/20", "No picture"), ({">": "a"}, "takes = or !=")):
        with pytest.raises(InputError, match=cause):
            stems(index, folder=typed)
    monkeypatch.chdir("photos")
    assert stems(index, folder="../scans") == "e"


def test_a_key_of_the_user_s_own_wins(index):
    index.set_metadata({"scans/may/e.png": {"Folder": "photos", "added": "by me"}})
    assert stems(index, folder="photos") == stems(index, added="by me") == "e"


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_the_camera_s_time_is_read(tmp_path, suffix):
    taken = read_picture(photograph(tmp_path / f"a.{suffix}", "2021:05:01 23:30:00", "-05:00")).taken
    assert (taken.hour, taken) == (23, datetime(2021, 5, 1, 23, 30, tzinfo=timezone(timedelta(hours=-5))))


@pytest.mark.parametrize("time", [None, "0000:00:00 00:00:00", "    :  :     :  :  ", "yesterday"])
def test_a_time_that_was_never_set_is_unknown(tmp_path, time):
    assert read_picture(photograph(tmp_path / "a.jpg", time)).taken is None


def test_taken(index):
    index.add(photograph("x.jpg", "2021:05:01 23:30:00", "-05:00"))
    index.add_images([("y", Path(photograph("y.jpg", "2021:05:02 01:00:00", "   :  ")).read_bytes(), {})])
    assert index.picture("y").taken == datetime(2021, 5, 2, 1)
    assert stems(index, taken=2021) == stems(index, taken={"<": 2100}) == "xy"
    assert stems(index, taken=date(2021, 5, 1)) == stems(index, taken={">": "2021-05-02T04:00Z"}) == "x"
    assert stems(index, taken={"!=": "2021-05"}) == "abcdem"
    with pytest.raises(InputError, match="takes a date or a time"):
        stems(index, taken={">": "yesterday"})


def test_a_video_s_frames_have_its_creation_time_and_keep_their_times(index):
    index.remove("photos/2021/m")
    film = Path(write_video(Path("v.mp4"), slides(50, 100, 150), "mp4v"))
    write_video(Path("undated.mp4"), slides(50), "mp4v")
    content, taken = bytearray(film.read_bytes()), datetime(2021, 5, 1, 8, tzinfo=UTC)
    at = content.index(b"mvhd") + 8
    content[at : at + 4] = int((taken - datetime(1904, 1, 1, tzinfo=UTC)).total_seconds()).to_bytes(4)
    film.write_bytes(content)
    index.add(["v.mp4", "undated.mp4"])
    since = datetime.now(UTC)
    for change in (index.retrain, lambda: index.reindex(detail=2), lambda: index.reindex(detail=1, frame_every=0.2)):
        change()
        assert {(one.file, one.taken) for one in index.pictures(where={"taken": 2021}).pictures} == {(str(film), taken)}
        assert index.pictures(where={"added": {"<": since}}).total == len(index)


def test_on_the_command_line(gridsearch, photos):
    for name in ("a/1.jpg", "b/2.jpg"):
        Path(name).parent.mkdir()
        shutil.copy(photos / "scene-01.jpg", name)
    Path("labels.csv").write_text("image,price\na/1.jpg,9\nb/2.jpg,10\n")
    gridsearch("index", "a", "b", "--metadata", "labels.csv", "--index", "i", "--config", "fast")

    def search(*filters):
        return gridsearch("search", "a/1.jpg", "--index", "i", "--json", *(f"--where={one}" for one in filters))

    for filters in (["price<10"], ["price!=10", "added>=2020-05-01T08:00"], ["folder=a/"]):
        assert [Path(hit["id"]).name for hit in json.loads(search(*filters).out)["hits"]] == ["1.jpg"]
    assert "--where 'price>=10'" in search("price=>=10").refusal
    assert "the keys are price" in search("prise<10").refusal


def test_added_lasts_until_the_content_changes(index, tmp_path):
    def times(index):
        return {Path(picture.id).name: picture.added for picture in index.pictures().pictures}

    before, since = times(index), datetime.now(UTC)
    Path("photos/a.png").rename("scans/a.png")
    Path("photos/2021/b.png").touch()
    index.add(["photos", "scans"], metadata={"scans/may/e.png": {"shop": "north"}})
    index.add_image("photos/2021/m", toys.with_words(1), {"shop": "south"})
    assert index.reindex(detail=2).replaced
    index.compact()
    index.backup("backup")
    Index.open("backup", plugins=toys.PLUGINS).split(["x", "y"])
    assert times(index) == times(Index.create_merged("merged", ["x", "y"], plugins=toys.PLUGINS)) == before

    toys.write_files(Path(), {"scans/a.png": toys.with_words(9), "scans/f.png": toys.with_words(10)})
    shutil.copy("scans/may/e.png", "scans/g.png")
    index.add("scans")
    index.add_image("photos/2021/m", toys.with_words(200, 250, 100))
    by_this_clock = since.astimezone().replace(tzinfo=None).isoformat()
    assert stems(index, added={">": since}) == stems(index, added={">": by_this_clock}) == "afgm"


def test_reindex_fills_taken_and_not_added_where_pictures_are_stored_as_in_format_1(toy_index, tmp_path):
    (index := toy_index()).add(path := photograph(tmp_path / "a.jpg", "2021:05:01 23:30:00"))
    with writer.writing(snapshot := Snapshot.latest(index.path), 0) as writing:
        record = snapshot.record(0)
        blobs = {name: blob for name, blob in record.blobs.items() if name != PIXELS}
        writing.rewrite([replace(record, entry=replace(record.entry, taken=None, added=None), blobs=blobs)])
    assert stems(index, taken=2021) == ""
    index.reindex()
    assert (stems(index, taken=2021), index.picture(path).added) == ("a", None)


def test_added_is_no_earlier_than_the_last_step_before_the_commit(toy_index, tmp_path):
    toys.write_files(tmp_path / "new", {"a.png": toys.dotted(1), "b.png": toys.dotted(2)})
    index, steps = toy_index(), []
    index.add(tmp_path / "new", progress=lambda _: steps.append(datetime.now(UTC)))
    assert index.pictures(where={"added": {">=": steps[-1], "<=": datetime.now(UTC)}}).total == 2


def test_added_stays_when_a_segment_is_copied_whole(index, monkeypatch):
    monkeypatch.setattr(transfer, "is_large", lambda _: True)
    index.split(["x"])
    other = Index.create("other", like="x", plugins=toys.PLUGINS)
    other.merge("x")
    added = [{one.id: one.added for one in each.pictures().pictures} for each in (index, other)]
    assert added[0] == added[1]
