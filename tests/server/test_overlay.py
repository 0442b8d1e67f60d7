import base64
import io
import json

import numpy as np
import pytest
from PIL import Image
from server.clients import RED, png, refusal

from gridsearch_core import Index


@pytest.mark.parametrize("stored", ["", "b", "ab"])
def test_uploads_and_stored_pictures_are_laid_over_each_other(serve, scenes, scenes_index, stored):
    scene = scenes.photos / "scene-01.jpg"
    box = list(map(round, scenes.truth["volpek"][str(scene)]))
    fields = {"a": {"id": str(scene), "box": box}, "b": {"id": str(scene)}}
    data = {f"stored_{side}": json.dumps(fields[side]) for side in stored}
    data |= {} if "a" in stored else {"box": ",".join(map(str, box))}
    files = {side: scene.read_bytes() for side in "ab" if side not in stored}
    with Index.open(scenes_index) as index:
        answer = serve(index).post("/api/overlay", files=files, data=data).json()
    overlay = answer["overlay"]
    assert answer["match"] and overlay["changes"] == []
    assert overlay["box"] == pytest.approx(box, abs=20)
    layers = (base64.b64decode(overlay[name].partition(",")[2]) for name in ("base", "warped", "differences"))
    assert len({Image.open(io.BytesIO(layer)).size for layer in layers}) == 1


def test_no_match_has_no_overlay(client, scenes):
    files = {"a": scenes.logos["volpek"].read_bytes(), "b": png(RED)}
    assert client.post("/api/overlay", files=files).json()["overlay"] is None


def test_each_picture_is_given_once(client, serve, index):
    def post(client=client, **data):
        return client.post("/api/overlay", files={"b": png(RED)}, data=data)

    assert "'a' or 'stored_a'" in refusal(post())
    assert "'b' or 'stored_b'" in refusal(post(stored_a='{"id": "a"}', stored_b='{"id": "a"}'))
    assert "inside 'stored_a'" in refusal(post(stored_a='{"id": "a"}', box="0,0,9,9"))
    assert "no picture" in refusal(post(stored_a='{"id": "absent"}'), 404)
    assert "limit" in refusal(post(serve(index, pixels=1000), stored_a='{"id": "a"}'), 413)


def test_a_given_transform_is_used_without_a_verdict(client, scenes):
    scene = Image.open(scenes.photos / "scene-01.jpg")
    files = {"a": png(np.asarray(scene.crop((100, 50, 300, 250)))), "b": png(np.asarray(scene))}
    data = {"box": "20,20,180,180", "transform": "[[1, 0, 101], [0, 1, 49], [0, 0, 1]]"}
    (overlay,) = client.post("/api/overlay", files=files, data=data).json().values()
    assert overlay["box"] == pytest.approx([120, 70, 280, 230], abs=12)
    assert np.array(overlay["transform"]) @ [100, 100, 1] == pytest.approx([200, 150, 1], abs=0.3)
    assert overlay["changes"] == []


@pytest.mark.parametrize(
    "text",
    ["x", "{}", "[1, 2]", "[[0,0,0],[0,0,0],[0,0,1]]", "[[1,0,NaN],[0,1,0],[0,0,1]]", "[[1,0,0],[0,1,0],[-1,0,2]]"],
)
def test_a_transform_that_cannot_be_drawn_is_refused(client, text):
    answer = client.post("/api/overlay", files={"a": png(RED), "b": png(RED)}, data={"transform": text})
    assert "'transform'" in refusal(answer)


@pytest.mark.parametrize("text", ["[[1,0,9000],[0,1,0],[0,0,1]]", "[[900,0,0],[0,900,0],[0,0,1]]"])
def test_a_transform_that_misses_the_picture_shows_no_change(client, text):
    answer = client.post("/api/overlay", files={"a": png(RED), "b": png(RED)}, data={"transform": text})
    assert answer.json()["overlay"]["changes"] == []
