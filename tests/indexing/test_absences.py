"""Labels outlast the absence of their files."""

import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from bundles import tiff, write
from toys import PLUGINS, dotted, write_files

from gridsearch_core import Index, InputError, StoreError
from gridsearch_core.indexing import intake

AWAY = {"usb/a.png": {"n": 1}, "usb/b.tif#page=1": {"n": 2}, "usb/b.tif#page=2": {}, "usb/b.tif#page=3": {"n": 3}}
ALL = {"home.png": {"n": 0}, **AWAY}


@pytest.fixture
def index(toy_index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(Path("media"), {"home.png": dotted(0), "usb/a.png": dotted(1)})
    write(Path("media/usb/b.tif"), tiff([dotted(seed) for seed in (2, 3, 4)]))
    index = toy_index()
    index.add("media", metadata=ALL)
    return index


def labels(index):
    return {one.id.rpartition("/media/")[2]: one.metadata for one in index.pictures().pictures}


def below(folder):
    return {name.replace("usb", folder): own for name, own in AWAY.items()}


def prune(index):
    Path("media/usb").rename("away")
    assert len(index.add("media", prune=True).pruned) == 2


def bring_back(index, folder="usb"):
    Path("away").rename(f"media/{folder}")
    index.add("media")
    return labels(index)


def copy_while_away(index):
    shutil.copytree("media/usb", "media/copy")
    Path("media/usb").rename("away")
    assert len(index.add("media").moved) == 2


def churn(index):
    for seed in range(10, 16):
        index.add_image("other", dotted(seed, count=400))
    index.remove("other")
    index.retrain()
    return index


def backed_up(index):
    index.backup("saved")
    return Index.open("saved", plugins=PLUGINS)


def split_and_merged(index):
    index.split(["one", "two"])
    return Index.create_merged("merged", ["one", "two"], plugins=PLUGINS)


def merged_into_another(index):
    index.split(["one"])
    other = Index.create("other", like="one", plugins=PLUGINS)
    other.merge("one")
    return other


BETWEEN = [lambda index: index, churn, backed_up, split_and_merged, merged_into_another]


@pytest.mark.parametrize("between", BETWEEN)
def test_labels_come_back_after_a_prune(index, between):
    prune(index)
    assert labels(index) == {"home.png": {"n": 0}}
    index = between(index)
    assert bring_back(index) == ALL
    assert not list(index.path.glob("*.labels"))


@pytest.mark.parametrize("between", BETWEEN)
def test_a_copy_takes_nothing_from_an_original_that_is_away(index, between):
    copy_while_away(index)
    assert bring_back(between(index)) == ALL | below("copy")


@pytest.mark.parametrize("is_removed", [False, True])
def test_the_original_has_its_own_labels_whatever_became_of_the_copy(index, is_removed):
    copy_while_away(index)
    index.set_metadata({"media/copy/a.png": {"n": 9}})
    if is_removed:
        index.remove(["media/copy/a.png", "media/copy/b.tif"])
    shutil.rmtree("media/copy")
    assert bring_back(index) == ALL


@pytest.mark.parametrize(("old", "new"), [("usb", "disk"), ("usb/a.png", "z.png")])
def test_a_file_that_moves_back_brings_its_newer_labels(index, old, new):
    Path("media", old).rename(Path("media", new))
    moved = index.add("media").moved
    index.set_metadata({moved[str(Path("media/usb/a.png").resolve())]: {"n": 9}})
    Path("media", new).rename(Path("media", old))
    index.add("media")
    assert labels(index) == ALL | {"usb/a.png": {"n": 9}}


def test_a_drive_comes_back_at_another_mount_point_and_a_later_copy_has_no_labels(index):
    prune(index)
    assert bring_back(index, "usb1") == {"home.png": {"n": 0}} | below("usb1")
    shutil.copy("media/usb1/a.png", "media/copy.png")
    index.add("media")
    assert labels(index)["copy.png"] == {}


def test_two_drives_that_take_turns_at_one_mount_point_keep_their_labels_apart(index):
    prune(index)
    write_files(Path("media"), {"usb/a.png": dotted(7)})
    index.add("media")
    assert labels(index)["usb/a.png"] == {}
    index.set_metadata({"media/usb/a.png": {"n": 7}})
    Path("media/usb").rename("second")
    assert bring_back(index) == ALL
    shutil.rmtree("media/usb")
    Path("second").rename("away")
    assert bring_back(index)["usb/a.png"] == {"n": 7}


@pytest.mark.parametrize("commits", [1, 2, 3])
def test_an_interrupted_return_loses_no_label(index, monkeypatch, commits):
    prune(index)
    commit, made = intake.Intake.commit, []

    def commit_and_stop(self, to_come):
        made.append(commit(self, to_come))
        if len(made) == commits:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(intake, "BATCH_PICTURES", 1)
        patch.setattr(intake.Intake, "commit", commit_and_stop)
        bring_back(index, "usb1")
    index.add("media")
    assert labels(index) == {"home.png": {"n": 0}} | below("usb1")


def test_relocate_takes_waiting_labels_along(index):
    copy_while_away(index)
    Path("new").mkdir()
    Path("media").rename("new/media")
    index.relocate("media", "new/media")
    Path("away").rename("new/media/usb")
    index.add("new")
    assert labels(index) == ALL | below("copy")


def test_compact_and_remove_forget_labels(index):
    prune(index)
    index.compact()
    index.remove("media/home.png")
    assert bring_back(index) == {name: {} for name in ALL}


def test_damage_to_waiting_labels_is_found(index):
    prune(index)
    (file,) = index.path.glob("*.labels")
    file.write_bytes(file.read_bytes().replace(b'"n"', b'"m"'))
    with pytest.raises(StoreError, match=file.name):
        index.verify()


def test_a_table_sets_its_own_columns(index):
    def load(text):
        Path("labels.csv").write_text(text)
        report = index.add("media", metadata="labels.csv")
        return [Path(name).name for name in report.relabelled], len(report.unchanged)

    index.set_metadata({"media/home.png": {"Shop": "east", "n": 0}})
    assert load("image,shop\nhome.png,north\nusb/b.tif,south\nusb/b.tif#page=2,west") == (["home.png", "b.tif"], 1)
    Path("media/home.png").touch()
    assert load("image,year\nhome.png,2021") == (["home.png"], 2)
    assert load("image,year\nhome.png,2021") == ([], 3)
    assert labels(index)["home.png"] == {"n": 0, "shop": "north", "year": "2021"}
    assert load("image,shop,year\nhome.png,,2022") == (["home.png"], 2)
    write(Path("media/usb/b.tif"), tiff([dotted(seed) for seed in (5, 6, 7)]))
    assert load("image,year\nusb/b.tif,1999") == ([], 2)
    assert labels(index) == {
        "home.png": {"n": 0, "year": "2022"},
        "usb/a.png": {"n": 1},
        "usb/b.tif#page=1": {"n": 2, "shop": "south", "year": "1999"},
        "usb/b.tif#page=2": {"shop": "west", "year": "1999"},
        "usb/b.tif#page=3": {"n": 3, "shop": "south", "year": "1999"},
    }


def test_the_command_counts_relabelled_files(gridsearch, index):
    Path("labels.csv").write_text("image,shop\nhome.png,north\n")
    run = gridsearch(
        "index", "media", "--index", index.path, "--metadata", "labels.csv", "--plugin", PLUGINS[0].__file__
    )
    assert "2 unchanged, 1 relabelled" in run.out


def test_a_daily_table_goes_on_naming_files_that_are_away(index):
    def load(rows):
        Path("labels.csv").write_text("image,shop\n" + rows)
        return index.add("media", metadata="labels.csv", prune=True)

    write_files(Path("media"), {"usb/bare.png": dotted(8)})
    rows = "home.png,east\nusb/a.png,{}\nusb/b.tif#page=2,{}\nusb/bare.png,\n"
    load(rows.format("north", "south"))
    Path("media/usb").rename("away")
    assert len(load(rows.format("north", "south")).pruned) == 3
    assert load(rows.format("west", "")).skipped == []
    with pytest.raises(InputError, match=r"'usb/typo\.png' is not among the pictures"):
        load("usb/typo.png,north")
    changed = {"home.png": {"n": 0, "shop": "east"}, "usb/a.png": {"n": 1, "shop": "west"}, "usb/bare.png": {}}
    assert bring_back(index) == ALL | changed


def test_a_name_means_a_file_that_is_here_before_one_that_has_moved(index):
    Path("media/usb/a.png").rename("media/a.png")
    index.add("media")
    assert index.add(["media", "media/usb"], metadata={"a.png": {"n": 5}}).skipped == []
    (skipped,) = index.add("media", metadata={"usb/a.png": {"n": 6}}).skipped
    assert Path(skipped.path).parent.name == "usb" and "has moved" in skipped.reason
    assert labels(index)["a.png"] == {"n": 5}


def test_a_file_that_was_edited_while_its_drive_was_away_has_its_labels(index):
    prune(index)
    write(Path("away/b.tif"), tiff([dotted(seed, count=40) for seed in (5, 6, 7)]))
    assert bring_back(index) == ALL
    assert not list(index.path.glob("*.labels"))


def test_files_that_swapped_names_while_away_keep_their_own_labels(index):
    write_files(Path("media"), {"usb/c.png": dotted(8)})
    index.add("media", metadata={"usb/c.png": {"n": 8}})
    Path("media/usb").rename("away")
    index.add("media", prune=True)
    for old, new in (("a", "x"), ("c", "a"), ("x", "c")):
        Path(f"away/{old}.png").rename(f"away/{new}.png")
    assert bring_back(index) == ALL | {"usb/a.png": {"n": 8}, "usb/c.png": {"n": 1}}


def test_a_new_file_under_a_pruned_name_has_no_labels(index):
    Path("media/usb/a.png").unlink()
    index.add("media", prune=True)
    write_files(Path("media"), {"usb/a.png": dotted(7)})
    index.add("media")
    assert labels(index)["usb/a.png"] == {}
