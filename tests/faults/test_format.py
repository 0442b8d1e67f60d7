"""The stored format, as docs/reference/format.md describes it."""

import io
import json
import os
from pathlib import Path

import lmdb
import numpy as np
import pytest
import toys
import xxhash
from faults.harness import MANIFEST, PLUGINS, Shifted, data_files, put
from PIL import Image

from gridsearch_core import GridSearchError, Index, PluginError, StoreError
from gridsearch_core.demo import LOGO_NAMES, draw_scene


def test_the_committed_index_opens_answers_and_changes(stored_default):
    with Index.open(stored_default) as index:
        assert index.verify() == sum(file.stat().st_size for file in stored_default.iterdir())
        assert index.ids() == sorted([*LOGO_NAMES, "plain"])
        for _ in range(2):
            for seed, logo in enumerate(LOGO_NAMES):
                scene = draw_scene(seed, [logo])
                hit = index.search(scene.image, scene.boxes[logo])[0]
                assert (hit.id, hit.match, hit.metadata) == (logo, True, {"seed": seed})
                assert hit.box == pytest.approx(scene.boxes[logo], abs=15)
            index.add_image("new", draw_scene(8).image)
            index.retrain()
        assert index.preview("plain").size == (800, 600)


def test_a_reader_written_from_the_description(stored_default):
    manifest = json.loads((stored_default / MANIFEST).read_bytes())
    checksum = manifest.pop("checksum")
    assert xxhash.xxh3_64_hexdigest(json.dumps(manifest).encode()) == checksum
    ids = []
    for segment in manifest["segments"]:
        path, blobs = stored_default / segment["arrays"]["name"], (stored_default / segment["blobs"]["name"])
        assert xxhash.xxh3_64_hexdigest(path.read_bytes()) == segment["arrays"]["checksum"]
        with lmdb.open(str(path), subdir=False, readonly=True, lock=False, lib_version=0) as env, env.begin() as read:
            arrays = {
                name: np.frombuffer(read.get(f"array/{name}".encode()), dtype).reshape(shape)
                for name, (dtype, shape) in json.loads(read.get(b"layout")).items()
            }
        ids += [row[0] for n, row in enumerate(json.loads(arrays["entries"].tobytes())) if n not in segment["deleted"]]
        postings = arrays["postings/words"]
        rows = arrays["starts/term/words"][postings >> 18] + (postings & 0x3FFFF)
        listed = np.repeat(arrays["terms/words"], np.diff(arrays["offsets/words"]))
        np.testing.assert_array_equal(arrays["column/term/words"][rows], listed)
        for offset, length, checksum in arrays["blob/preview"].tolist():
            preview = blobs.read_bytes()[offset : offset + length]
            assert (xxhash.xxh3_64_intdigest(preview), Image.open(io.BytesIO(preview)).format) == (checksum, "JPEG")
    assert sorted(ids) == sorted([*LOGO_NAMES, "plain"])


def test_a_newer_format_is_refused_by_name(index):
    (index.path / MANIFEST).write_text('{"format": 2, "laid out": "otherwise"}')
    for use in (lambda: Index.open(index.path), lambda: len(index)):
        with pytest.raises(StoreError, match=r"format version 2, and this gridsearch reads up to 1: upgrade"):
            use()


def test_a_missing_plugin_is_refused_by_name(index):
    with pytest.raises(GridSearchError, match="unknown quantizer 'shifted'"):
        Index.open(index.path, plugins=toys.PLUGINS)


def test_a_changed_plugin_is_refused_by_name(index, monkeypatch):
    monkeypatch.setattr(Shifted, "version", 2)
    with pytest.raises(PluginError, match="version 1 of the quantizer 'shifted', but version 2 is installed"):
        Index.open(index.path, plugins=PLUGINS)


@pytest.mark.parametrize("write", [lambda index: put(index, 20), Index.retrain], ids=["add", "retrain"])
def test_all_that_a_commit_names_is_flushed_before_it_and_the_commit_before_any_deletion(index, monkeypatch, write):
    events, replace, unlink = [], Path.replace, Path.unlink
    index.remove("p0")
    old = set(data_files(index.path))
    monkeypatch.setattr(os, "fsync", lambda descriptor: events.append(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(Path, "replace", lambda *arguments: (events.append("commit"), replace(*arguments)))
    monkeypatch.setattr(Path, "unlink", lambda path, **options: (events.append("delete"), unlink(path, **options)))
    write(index)
    new = {file.stat().st_ino for file in {*data_files(index.path), index.path / MANIFEST} - old}
    commit, folder = events.index("commit"), index.path.stat().st_ino
    assert set(events[: commit - 1]) == new
    assert events[commit - 1 : commit + 2] == [folder, "commit", folder]
