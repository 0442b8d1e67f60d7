import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import toys
from PIL import Image

from gridsearch_core import Stored
from gridsearch_core.report.export import to_coco, to_csv
from gridsearch_core.search import changed_files


@pytest.fixture
def file(tmp_path):
    """A BMP keeps its size whatever it shows."""
    Image.fromarray(toys.dotted(1)).save(tmp_path / "a.bmp")
    return tmp_path / "a.bmp"


def whiten(file):
    before = file.stat()
    Image.new("RGB", (toys.SIZE, 64), "white").save(file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "changed"),
    [
        (whiten, True),
        (lambda file: Image.new("RGB", (9, 300), "white").save(file), True),
        (lambda file: file.write_bytes(b""), True),
        (lambda file: os.utime(file, (1, 1)), False),
        (lambda file: Path(shutil.copy(file, f"{file}.copy")).replace(file), False),
        (Path.unlink, False),
    ],
)
def test_a_hit_says_so_and_the_indexed_picture_is_shown(toy_index, file, change, changed):
    index = toy_index()
    index.add(file)
    change(file)
    (hit,) = index.search(toys.dotted(1))
    assert hit.changed is changed and hit.to_json().get("changed", False) is changed
    preview = index.preview(file)
    assert preview.size == (toys.SIZE, 64) and np.mean(preview.pixels) < 10
    (own,) = hits = index.search(Stored(str(file)))
    assert own.match and to_csv({"q": hits}).rstrip().endswith(f"{str(changed).lower()},{toys.SIZE},64")
    coco = to_coco({"q": hits})
    assert (len(coco["annotations"]), coco.get("changed")) == ((0, [str(file)]) if changed else (1, None))


def test_a_file_is_read_only_if_touched_and_then_once(toy_index, file, monkeypatch):
    index, read, real = toy_index(), [], changed_files.digest_of
    index.add(file)
    monkeypatch.setattr(changed_files, "digest_of", lambda path: read.append(path) or real(path))
    assert index.search(toys.dotted(1)) and not read
    os.utime(file, (1, 1))
    assert index.search(toys.dotted(1)) == index.search(toys.dotted(1)) and read == [file]


def test_the_terminal_and_the_pages_say_so(gridsearch, photos):
    Path("queries").mkdir()
    query = shutil.copy(photos / "scene-01.jpg", "queries")
    gridsearch("index", photos, "--index", "a.idx")
    shutil.copy(photos / "scene-04.jpg", photos / "scene-01.jpg")
    for given in (query, "queries"):
        run = gridsearch("search", given, "--index", "a.idx", "--html", "a.html", "--coco", "a.json")
        assert "#1 is out of date" in run.out and "a.json leaves out" in run.out
        assert Path("a.html").read_text(encoding="utf-8").count("its file has changed") == 1
        assert json.loads(Path("a.json").read_text())["changed"] == [str(photos / "scene-01.jpg")]
