"""A film is read in legs, each of which is a commit."""

from pathlib import Path

import pytest
from cluster.test_building import client, contents, create, photos, shared_client  # noqa: F401
from films import slides, write_video

from gridsearch_core.cluster import driver

WORDS = [40, 70, 100, 130] * 4


@pytest.fixture(autouse=True)
def short_legs(monkeypatch):
    monkeypatch.setattr(driver, "LEG_FRAMES", 4)


@pytest.mark.parametrize("count", [0, 30], ids=["provisional", "settled"])
def test_legs_add_up_to_what_a_local_build_makes(client, tmp_path, count):  # noqa: F811
    photos(tmp_path, count)
    local, remote = create(tmp_path, "local"), create(tmp_path, "remote")
    for words in (WORDS, WORDS[:0:-1]):
        write_video(tmp_path / "photos/film.mkv", slides(*words))
        assert remote.add(tmp_path / "photos", cluster=client) == local.add(tmp_path / "photos")
        assert contents(remote) == contents(local)


def test_an_interrupted_film_is_taken_up_again_and_a_failed_one_leaves_nothing(client, tmp_path, monkeypatch):  # noqa: F811
    index, arrived, encoded = create(tmp_path), [], driver.ClusterExtraction._encoded
    index.add(photos(tmp_path, 30))
    film = write_video(tmp_path / "film.mkv", slides(*WORDS))

    def interrupt(_):
        if len(index) >= 38:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        index.add(film, cluster=client, progress=interrupt)
    stored = {name for name in index.ids() if "#" in name}

    def watched(self, path, parcel, spent=()):
        arrived.extend(
            driver.tasks.snapshot_of(self._job, self._job.staging, segments=tuple(parcel.segments)).entries()
        )
        encoded(self, path, parcel, spent)

    monkeypatch.setattr(driver.ClusterExtraction, "_encoded", watched)
    index.add(film, cluster=client)
    assert len(arrived) == len(WORDS) - len(stored) == len({entry.id for entry in arrived} - stored)
    assert (len(index), index.add(film).unchanged) == (30 + len(WORDS), [film])

    other = write_video(tmp_path / "other.mkv", slides(*WORDS[::-1]))
    report = index.add(other, cluster=client, progress=lambda _: len(index) == 50 and Path(other).write_bytes(b""))
    assert ([skipped.path for skipped in report.skipped], len(index)) == ([other], 46)
