import json
from pathlib import Path

import pytest


@pytest.fixture
def search(gridsearch, scenes, scenes_index):
    return lambda *options: gridsearch("search", scenes.logos["volpek"], "--index", scenes_index, "--json", *options)


def test_options_and_files_of_ids_add_up(search, scenes):
    Path("ids.txt").write_bytes(f'\ufeffid\r\n"{scenes.photos / "scene-01.jpg"}"\r\n\r\n'.encode())
    hits = json.loads(search("--ids", "ids.txt", "--id", scenes.photos / "scene-04.jpg").out)["hits"]
    assert [(Path(hit["id"]).name, hit["match"]) for hit in hits] == [("scene-01.jpg", True), ("scene-04.jpg", False)]


def test_an_empty_file_gives_no_hits_and_an_unknown_id_is_named(search):
    Path("ids.txt").touch()
    assert json.loads(search("--ids", "ids.txt").out)["hits"] == []
    assert "no picture 'sku-17'" in search("--id", "sku-17").refusal
    assert "Cannot read gone.txt" in search("--ids", "gone.txt").refusal
