"""An index that the last release wrote, of files that are not here."""

import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest
import toys
from faults.harness import HANG, MANIFEST, child, in_child, orphans

from gridsearch_core import ConfigError, Index, Shards, StoreError, check_config
from gridsearch_core.demo import draw_scene
from gridsearch_core.pipeline.registry import Registry
from gridsearch_core.store import manifest, writer
from gridsearch_core.store.snapshot import Snapshot

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1-files"
LARGE, SMALL, FILM = (f"/format-1-files/{name}" for name in ("large.png", "small.png", "film.avi"))
LABELS = {f"{FILM}#t=0.000": {"year": 1993}, f"{FILM}#t=0.500": {"year": 1993}, LARGE: {"shop": "north"}, SMALL: {}}
NOBODY = 65534
VOLPEK = draw_scene(0, ["volpek"])


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "index")


def labels(index):
    return {picture.id: picture.metadata for picture in index.pictures().pictures}


def on_disk(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def stored_rows(folder):
    return [
        (r.entry, r.working_size, {n: c.tolist() for n, c in r.columns.items()}, {n: b() for n, b in r.blobs.items()})
        for r in Snapshot.latest(folder).records()
    ]


def assert_finds_volpek(index, name=LARGE):
    box = VOLPEK.boxes["volpek"]
    hit = index.search(VOLPEK.image, box, where={"shop": "north"})[0]
    assert (hit.id, hit.match, hit.size) == (name, True, (1600, 1200))
    assert hit.box == pytest.approx(np.multiply(box, 2), abs=30)


def migrate(folder):
    with writer.writing(Snapshot.latest(folder), 0):
        pass


def test_it_opens_whole_and_answers_and_nothing_is_written(folder):
    with Index.open(folder) as index:
        facts = index.info()
        assert (facts.format_version, facts.videos, facts.frames, facts.metadata_keys) == (1, 1, 2, ["shop", "year"])
        assert labels(index) == LABELS
        assert (index.picture(FILM).video, index.picture(FILM).until) == (FILM, 0.5)
        assert_finds_volpek(index)
        index.verify()
    assert on_disk(folder) == on_disk(FIXTURE)


def test_it_answers_when_it_is_read_only():
    def use():
        if os.geteuid() == 0:  # who ignores modes
            os.setuid(NOBODY)
        index = Index(folder, registry, 1, 0)
        with pytest.raises(StoreError, match="Permission denied"):
            index.remove(SMALL)
        assert_finds_volpek(index)
        return labels(index)

    with tempfile.TemporaryDirectory() as public:
        folder, registry = shutil.copytree(FIXTURE, Path(public) / "index"), Registry(())
        # Here, since the other user may not be able to read the code.
        assert_finds_volpek(Index(folder, registry, 1, 0))
        for path in [*folder.iterdir(), folder, folder.parent]:
            path.chmod(0o555)
        assert in_child(use) == LABELS


def test_it_takes_changes_and_a_reader_goes_on(folder):
    with Index.open(folder) as index, Index.open(folder) as reader:
        index.add_image("new", draw_scene(7).image)
        index.set_metadata({SMALL: {"shop": "south"}})
        assert index.remove(FILM) == 2
        index.compact()
        assert labels(reader) == {LARGE: LABELS[LARGE], SMALL: {"shop": "south"}, "new": {}}
        assert reader.info().format_version == 2
        assert_finds_volpek(reader)


def test_a_backup_without_its_removed_pictures_is_still_in_format_1(folder, tmp_path):
    before = Snapshot.latest(folder)
    slot, number = next(
        (s, ids.index(SMALL)) for s, o in enumerate(before.segments) if SMALL in (ids := o.entries.ids())
    )
    segments = list(before.manifest.segments)
    segments[slot] = segments[slot].model_copy(update={"deleted": (*segments[slot].deleted, number)})
    manifest.write_manifest(folder, before.manifest.model_copy(update={"segments": tuple(segments)}))
    Index.open(folder).backup(tmp_path / "backup")
    copy = Snapshot.latest(tmp_path / "backup")
    assert copy.manifest.format == 1 and all(segment.is_format_1 for segment in copy.segments)
    assert {e.id: e for e in copy.entries()} == {e.id: e for e in before.entries() if e.id != SMALL}
    assert not any(SMALL.encode() in content for content in on_disk(copy.folder).values())
    assert_finds_volpek(Index.open(copy.folder))


def test_its_backups_and_shards_answer(folder, tmp_path):
    with Index.open(folder) as index:
        index.backup(tmp_path / "backup")
        index.split(parts := [tmp_path / "one", tmp_path / "two"])
    for copy in (Index.open(tmp_path / "backup"), Shards.open(parts), Shards.open([folder, parts[0]])):
        assert labels(copy) == LABELS
        assert_finds_volpek(copy)
    assert on_disk(folder) == on_disk(FIXTURE)


def test_the_migration_is_one_commit_that_keeps_everything(folder, monkeypatch):
    before, commits = stored_rows(folder), []
    monkeypatch.setattr(writer, "write_manifest", lambda *both: commits.append(manifest.write_manifest(*both)))
    migrate(folder)
    migrate(folder)
    assert (len(commits), stored_rows(folder), orphans(folder)) == (1, before, set())
    assert not any(segment.is_format_1 for segment in Snapshot.latest(folder).segments)


def test_the_migration_survives_a_kill_at_each_flush(tmp_path):
    before, formats = stored_rows(FIXTURE), []

    def migrate_until(folder, flushes):
        left = iter(range(flushes))
        os.fsync = lambda _: next(left, None) is None and os.kill(os.getpid(), signal.SIGKILL)
        migrate(folder)

    while 2 not in formats:
        folder = shutil.copytree(FIXTURE, tmp_path / str(len(formats)))
        with child(lambda _, folder=folder: migrate_until(folder, len(formats))) as (process, _):
            process.join(HANG)
            assert process.exitcode == -signal.SIGKILL
        formats.append(Snapshot.latest(folder).manifest.format)
        assert stored_rows(folder) == before
        migrate(folder)
        assert (stored_rows(folder), orphans(folder)) == (before, set())
    assert formats.count(1) >= 3


@pytest.mark.parametrize("is_customised", [False, True])
def test_only_an_index_that_a_preset_made_follows_the_preset(folder, is_customised):
    content = json.loads((folder / MANIFEST).read_bytes())
    wanted = check_config("default")["search"]
    if is_customised:
        del content["checksum"]
        content["config"]["search"]["rerankers"][0]["top"] = 33
        (folder / MANIFEST).write_bytes(manifest._with_checksum(content))
        wanted = check_config(content["config"])["search"]
    assert check_config(content["config"])["search"] != check_config("default")["search"]
    for _ in ("format 1", "format 2"):
        config = Index.open(folder).info().config
        assert (config["search"], config["index"]["size"]) == (wanted, 800)
        migrate(folder)


def test_it_fits_the_pipeline_that_made_it(folder):
    config = {"extends": "default", "index": {"features": {"sift": {"extractor": {"max_features": 200}}}}}
    assert labels(Index.open_or_create(folder, config)) == LABELS


def test_new_pictures_get_its_long_signatures_and_exact_points(folder):
    with Index.open(folder) as index:
        index.add_image("new", VOLPEK.image)
        assert index.search(VOLPEK.image, VOLPEK.boxes["volpek"], ids=["new"])[0].match
    (columns,) = (record.columns for record in Snapshot.latest(folder).records() if record.entry.id == "new")
    assert columns["payload/words"].shape == (200, 16)
    assert (columns["points/sift"] & 1).any(axis=0).all()


def test_a_setting_that_the_user_wrote_must_be_its_own(folder):
    with pytest.raises(ConfigError, match="signature_bits is 128, not 88"):
        Index.open_or_create(folder, {"extends": "default", "set": {"max_features": 200, "signature_bits": 88}})


def test_rerankers_get_no_pixels_where_there_are_none(folder):
    with Index.open(folder, plugins=toys.PLUGINS) as index:
        collection = toys.context_of(index, VOLPEK.image).collection
        assert collection.crops(list(collection), [(0, 0, 99, 99)] * 4, 32) == [None] * 4


def test_rerankers_get_the_previews_of_pictures_from_memory(stored_default):
    with Index.open(stored_default, plugins=toys.PLUGINS) as index:
        collection = toys.context_of(index, VOLPEK.image).collection
        (picture,) = (number for number in collection if collection.id(number) == "volpek")
        (crop,) = collection.crops([picture], [(80, 40, 240, 200)], 240)
    wanted = np.asarray(VOLPEK.image.resize((320, 240)))[40:200, 80:240]
    assert crop.box == pytest.approx((80, 40, 240, 200), abs=1)
    assert np.abs(crop.pixels.astype(int) - wanted).mean() < 12


def test_reindex_takes_the_preset_s_resolution_and_keeps_the_metadata(folder, tmp_path):
    (large,) = toys.write_files(tmp_path / "files", {"large.png": np.asarray(VOLPEK.image.resize((1600, 1200)))})
    with Index.open(folder) as index:
        index.relocate("/format-1-files", tmp_path / "files")
        before, report = labels(index), index.reindex()
        assert (report.replaced, len(report.skipped), labels(index)) == ([large], 2, before)
        assert index.info().config["index"]["size"] is None
        assert sorted(max(size) for _, size, *_ in stored_rows(folder)) == [800, 800, 800, 1600]
        assert_finds_volpek(index, large)
