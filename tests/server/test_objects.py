import csv
import io
import json

import pytest
import toys
import yaml
from detection.collages import TOY, toy_detector
from PIL import Image
from server.clients import BEARER, RED, TOKEN, png, refusal
from toys import with_words, write_files

from gridsearch_core import InputError
from gridsearch_core.server import Limits, create_app

ODD_NAME = "R&D / #1 é"


@pytest.fixture(scope="module")
def detector():
    return toy_detector({"fox": with_words(1), ODD_NAME: with_words(2)})


def detect(client, pixels=None, **fields):
    files = {} if pixels is None else {"image": ("street.png", pixels if isinstance(pixels, bytes) else png(pixels))}
    return client.post("/api/detect", files=files, data=fields)


def named(response):
    assert response.status_code == 200, response.text
    return [(one["name"], one["id"]) for one in response.json()["found"]]


def test_an_upload_is_named_as_in_python_with_no_index(serve, detector):
    client = serve(app=create_app(detector=detector))
    (wanted,) = detector.detect(with_words(2))
    assert detect(client, with_words(2)).json() == {"found": [wanted.to_json() | {"id": "street.png"}], "guesses": []}
    assert detect(client, with_words(1), details=True).json()["found"][0]["size"] == [96, 64]
    assert named(detect(client, with_words(9))) == named(detect(client, with_words(1), min_confidence=1)) == []
    assert client.get("/api/info").json().items() >= {"objects": 2, "pictures": 0}.items()
    assert "--index" in refusal(client.get("/api/pictures"), 404)


def test_what_is_found_is_exported_under_the_name_of_the_upload(serve, detector):
    client = serve(app=create_app(detector=detector))
    (row,) = csv.DictReader(detect(client, with_words(2), format="csv").content.decode("utf-8-sig").splitlines())
    assert (row["query"], row["id"]) == (ODD_NAME, "street.png")
    coco = detect(client, with_words(2), format="coco").json()
    assert coco["categories"][coco["annotations"][0]["category_id"] - 1]["name"] == ODD_NAME
    assert [image["file_name"] for image in coco["images"]] == ["street.png"]


def test_a_stored_picture_is_named_by_its_id_and_no_path_is_followed(serve, detector, index, tmp_path):
    held, other = write_files(tmp_path, {"held.png": with_words(1), "other.png": with_words(1)})
    index.add(held)
    client = serve(app=create_app(index, detector=detector))
    assert named(detect(client, stored=json.dumps({"id": held}))) == [("fox", held)]
    assert "no picture" in refusal(detect(client, stored=json.dumps({"id": other})), 404)
    assert "uploaded file" in refusal(detect(client, image=other))


def test_the_objects_are_listed_with_their_icons(serve, detector, client):
    own = serve(app=create_app(detector=detector))
    objects = own.get("/api/objects").json()["objects"]
    assert [one["name"] for one in objects] == ["fox", ODD_NAME]
    assert all(Image.open(io.BytesIO(own.get(one["icon"]).content)).format == "JPEG" for one in objects)
    assert "'yak'" in refusal(own.get("/api/icon?name=yak"), 404)
    assert client.get("/api/objects").json() == {"objects": []}
    assert "--objects" in refusal(detect(client, RED), 404)


def test_the_token_and_the_limits_hold(serve, detector, index):
    client = serve(app=create_app(index, detector=detector, token=TOKEN, limits=Limits(pixels=1000)))
    for response in (detect(client, RED), client.get("/api/objects"), client.get("/api/icon?name=fox")):
        refusal(response, 401)
    client.headers.update(BEARER)
    assert named(detect(client, RED)) == []
    assert "limit is 1,000" in refusal(detect(client, with_words(1)), 413)
    assert "limit is 1,000" in refusal(detect(client, stored='{"id": "a"}'), 413)
    assert "street.png" in refusal(detect(client, b"no picture"))
    assert "one picture" in refusal(detect(client, details=True))
    assert "one picture" in refusal(detect(client, RED, stored='{"id": "a"}'))
    assert "'stored'" in refusal(detect(client, stored='{"id": 3}'))
    assert "'min_confidence'" in refusal(detect(client, RED, min_confidence="nan"))


def test_the_command_serves_objects_alone(gridsearch, serve, tmp_path, monkeypatch):
    write_files(tmp_path / "logos", {"fox.png": with_words(1), "plain.png": with_words()})
    (tmp_path / "toy.yaml").write_text(yaml.safe_dump(TOY))
    apps = []
    monkeypatch.setattr("gridsearch_core.server.serve.run", lambda app, _: apps.append(app))
    monkeypatch.delenv("GRIDSEARCH_TOKEN", raising=False)
    run = gridsearch("serve", "--objects", "logos", "--port", 0, "--config", "toy.yaml", "--plugin", toys.__file__)
    assert run.out.startswith("Serving 1 known object at")
    assert "plain.png" in run.err
    assert named(detect(serve(app=apps[0]), with_words(1))) == [("fox", "street.png")]


def test_a_server_needs_something_to_serve(gridsearch):
    assert gridsearch("serve").code == gridsearch("serve", "--objects", ".", "--writable").code == 2
    assert "go with --objects" in gridsearch("serve", "--index", "a", "--mirror").refusal
    with pytest.raises(InputError, match="an index or a detector"):
        create_app()
