"""The stored format, as docs/reference/format.md describes it."""

import hashlib
import io
import json
import os
import shutil
from itertools import pairwise
from pathlib import Path

import lmdb
import numpy as np
import pytest
import toys
import xxhash
from bundles import tiff, write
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


def arrays_of(path):
    with lmdb.open(str(path), subdir=False, readonly=True, lock=False, lib_version=0) as env, env.begin() as read:
        return {
            name: np.frombuffer(read.get(f"array/{name}".encode()), dtype).reshape(shape)
            for name, (dtype, shape) in json.loads(read.get(b"layout")).items()
        }


def test_a_reader_of_entries_and_pixels_written_from_the_description(toy_index, tmp_path):
    file = write(tmp_path / "é.tif", tiff([toys.dotted(0), toys.dotted(1)]))
    with toy_index() as index:
        index.add(file, metadata={file: {"shop": "x"}, f"{file}#page=2": {"shop": "y", "year": 1993}})
    folder = shutil.copytree(index.path, tmp_path / "copy")
    (segment,) = json.loads((folder / MANIFEST).read_bytes())["segments"]
    arrays, blobs = arrays_of(folder / segment["arrays"]["name"]), (folder / segment["blobs"]["name"]).read_bytes()
    entry = {name.removeprefix("entry/"): array for name, array in arrays.items()}
    ids, keys, values = (
        [entry[name][start:stop].tobytes().decode() for start, stop in pairwise(entry[f"{name}_starts"])]
        for name in ("ids", "keys", "values")
    )
    keys = np.repeat(keys, np.diff(entry["first_values"]))
    cells = (entry["cells"][start:stop] for start, stop in pairwise(entry["cells_starts"]))
    metadata = {name: {keys[n]: json.loads(values[n]) for n in own} for name, own in zip(ids, cells, strict=True)}
    assert metadata == {f"{file}#page=1": {"shop": "x"}, f"{file}#page=2": {"shop": "y", "year": 1993}}
    assert entry["id_keys"].tolist() == [xxhash.xxh3_64_intdigest(ids[n].encode()) for n in entry["id_order"]]
    assert entry["holder_keys"].tolist() == [xxhash.xxh3_64_intdigest(file.encode())] * 2
    assert entry["digests"].tobytes() == hashlib.sha256(Path(file).read_bytes()).digest()[:16] * 2
    assert (entry["parts"].sum(), entry["place_lengths"].tolist()) == (2, [7, 7])
    for offset, length, _ in arrays["blob/pixels"].tolist():
        blob = blobs[offset : offset + length]
        width, height, start, *rows = np.frombuffer(blob, "<u4", 7).tolist()
        assert Image.open(io.BytesIO(blob[start:])).size == (width, height) == (96, 64)
        # Each row but the first follows the restart marker of the third tile before it.
        assert [blob[row - 2 : row] for row in rows[1:]] == [b"\xff\xd2", b"\xff\xd5", b"\xff\xd0"]


def test_a_reader_of_format_1_written_from_the_description(stored_default):
    manifest = json.loads((stored_default / MANIFEST).read_bytes())
    checksum = manifest.pop("checksum")
    assert xxhash.xxh3_64_hexdigest(json.dumps(manifest).encode()) == checksum
    ids = []
    for segment in manifest["segments"]:
        path, blobs = stored_default / segment["arrays"]["name"], (stored_default / segment["blobs"]["name"])
        assert xxhash.xxh3_64_hexdigest(path.read_bytes()) == segment["arrays"]["checksum"]
        arrays = arrays_of(path)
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
    (index.path / MANIFEST).write_text('{"format": 3, "laid out": "otherwise"}')
    for use in (lambda: Index.open(index.path), lambda: len(index)):
        with pytest.raises(StoreError, match=r"format version 3, and this gridsearch reads up to 2: upgrade"):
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
