import csv
import io
import json
import os

import pytest
from PIL import Image
from server.clients import RED, found, png, refusal, search, with_id
from slow_plugin import slow_plugin
from toys import dotted, with_words, write_files

from gridsearch_core import Index
from gridsearch_core.demo import draw_logo, draw_scene
from gridsearch_core.search import stored_pictures

QUERY = png(with_words(1, 2, 3))


def test_a_search_answers_as_the_index_does(client, index):
    assert search(client, QUERY).json() == index.search(QUERY).to_json()
    assert found(search(client, QUERY)) == ["a", "b"]
    assert found(search(client, QUERY, top=1)) == ["a"]
    assert found(search(client, QUERY, box="12,0,20,20")) == ["a"]
    assert found(search(client, QUERY, where='{"shop": ["south"]}')) == ["b"]


def test_every_option_reaches_the_index(serve, toy_index, tmp_path, monkeypatch):
    index = toy_index({"a": QUERY, "b": QUERY}, plugins=slow_plugin(tmp_path).plugins)
    calls, hits = [], index.search(QUERY)
    monkeypatch.setattr(index, "search", lambda query, **options: calls.append((query, options)) or hits)
    client = serve(index)
    files = [("image", b"one"), ("image", b"two"), ("negative", b"three")]
    fields = {"box": ["", "1,2,3,4"], "negative_box": "5,6,7,8", "top": 7, "instances": 3, "mirror": "true"}
    fields |= {"stored": '{"id": "a", "box": [0, 0, 9, 9]}', "stored_negative": '{"id": "b"}', "config": "patient"}
    assert found(client.post("/api/search", files=files, data=fields | {"min_confidence": 0.2, "quick": True}))
    ((query, options),) = calls
    plain = [(getattr(source, "id", source), box) for source, box in query + options.pop("negatives")]
    assert plain == [(b"one", None), (b"two", (1, 2, 3, 4)), ("a", (0, 0, 9, 9)), (b"three", (5, 6, 7, 8)), ("b", None)]
    assert (options.pop("ids"), options.pop("min_confidence")) == (None, 0.2)
    assert (callable(options.pop("progress")), options.pop("quick"), options.pop("config")) == (True, True, "patient")
    assert options == {"top": 7, "where": None, "instances": 3, "mirror": True, "score_maps": False}


def test_a_real_search_explains_and_exports_its_hits_and_compare_agrees(serve, tmp_path):
    scene, logo = draw_scene(1, ("volpek",)), png(draw_logo("volpek"))
    with Index.create(tmp_path / "real", threads=1) as index:
        index.add_image("=scene", scene.image, {"shop": "north"})
        client = serve(index)
        answer = search(client, logo, details="true", top=1).json()
        (hit,) = answer["hits"]
        assert hit["match"] and hit["box"] == pytest.approx(scene.boxes["volpek"], abs=25)
        assert (hit["size"], hit["metadata"], hit["example"]) == (list(scene.image.size), {"shop": "north"}, 0)
        assert len(hit["transform"]) == 3 and len(hit["pairs"][0]) == 4 and "extract" in answer["timings"]
        assert max(map(max, hit["score_map"]["values"])) > 0
        assert found(search(client, stored=json.dumps({"id": hit["id"], "box": hit["box"]}), config="fast")) == [
            "=scene"
        ]

        (row,) = csv.DictReader(io.StringIO(search(client, logo, top=1, format="csv").text))
        assert (row["id"], float(row["x0"])) == ("'=scene", hit["box"][0])
        assert search(client, logo, top=1, format="coco").json()["annotations"][0]["bbox"][:2] == hit["box"][:2]

    comparison = client.post("/api/compare", files={"a": logo, "b": png(scene.image)}).json()
    assert comparison["match"] and comparison["box"] == pytest.approx(hit["box"], abs=1)


def test_a_packet_stands_in_for_a_picture(serve, tmp_path):
    scenes = [draw_scene(seed, ()).image for seed in range(2)]
    with Index.create(tmp_path / "bits", "hash-bits", threads=1) as index:
        for number, scene in enumerate(scenes):
            index.add_image(str(number), scene)
        client, packet = serve(index), index.query_encoder().encode(scenes[1])
        assert len(packet) <= 1024 and found(search(client, packet))[0] == "1"
        assert "packet" in refusal(search(client, packet[:-9]))


def test_browsing(client, index):
    info = client.get("/api/info").json()
    assert (info["name"], info["pictures"], info["writable"]) == (index.path.name, 3, False)
    assert (info["metadata_keys"], info["limits"]["top"]) == (["shop"], 1000)
    listing = client.get("/api/pictures", params={"start": 1, "where": '{"shop": "north"}'}).json()
    last = {"id": "c", "size": [96, 64], "metadata": {"shop": "north"}}
    last["preview"] = listing["pictures"][0]["preview"]
    assert last["preview"].startswith("api/preview?id=c&v=")
    last["added"] = index.picture("c").added.isoformat()
    assert listing == {"total": 2, "pictures": [last]}
    assert client.get("/api/picture?id=c").json() == last
    assert Image.open(client.get(last["preview"] + "&size=48")).size == (48, 32)
    assert Image.open(client.get(last["preview"] + "&box=10,10,30,40")).size == (20, 30)


def test_metadata_says_when_there_are_more_values(serve, index):
    answer = serve(index, listed=1).get("/api/metadata?key=shop").json()
    assert answer == {"values": [{"value": "north", "count": 2}], "more": True}


def test_upright_turns_and_shrinks(client):
    (exif := Image.Exif())[0x0112] = 6
    Image.new("RGB", (2000, 1000)).save(file := io.BytesIO(), "JPEG", exif=exif)
    response = client.post("/api/upright", files={"image": file.getvalue()})
    assert Image.open(response).size == (800, 1600)
    assert (response.headers["X-Picture-Width"], response.headers["X-Picture-Height"]) == ("1000", "2000")


def test_an_export_names_a_stored_query_without_its_folders(writer):
    writer.put(with_id("picture", "/photos/red.png"), files={"image": png(RED)})
    coco = search(writer, stored=json.dumps({"id": "/photos/red.png"}), format="coco").json()
    assert [category["name"] for category in coco["categories"]] == ["red.png"]


@pytest.mark.parametrize("name", ["a \"b\" 'c' #d?e&f=g+%41/../", "two\r\nlines\0", "caf\udce9 \ud800", "<b>é😀"])
def test_any_id_is_added_listed_shown_searched_and_removed(writer, index, name):
    metadata = {name: name, "price": 3}
    added = writer.put(with_id("picture", name), files={"image": png(RED)}, data={"metadata": json.dumps(metadata)})
    assert (added.json()["id"], index.metadata(name)) == (name, metadata)
    assert writer.get(with_id("pictures", name).replace("id=", "containing=")).json()["pictures"] == [added.json()]
    assert writer.get(with_id("metadata", name).replace("id=", "key=")).json()["values"][0]["value"] == name
    assert writer.get(added.json()["preview"]).headers["Content-Type"] == "image/jpeg"
    assert found(search(writer, stored=json.dumps({"id": name}))) == [name]
    assert len(search(writer, stored=json.dumps({"id": name}), format="csv").text.splitlines()) == 2
    assert writer.delete(with_id("picture", name)).json() == {"removed": 1}
    assert index.ids() == ["a", "b", "c"]
    assert name in refusal(writer.delete(with_id("picture", name)), 404)


def test_a_preview_is_of_the_picture_that_the_index_holds(client, index, tmp_path, monkeypatch):
    (name,) = write_files(tmp_path, {os.fsdecode(b"caf\xe9.png"): dotted(1)})
    index.add(name)
    kept = {"If-None-Match": (first := client.get(with_id("preview", name))).headers["ETag"]}
    assert first.headers["Cache-Control"] == "private, no-cache"
    assert client.get(with_id("preview", name), headers=kept).status_code == 304
    write_files(tmp_path, {name: dotted(2)})
    copy = client.get(with_id("preview", name)).content
    assert search(client, png(dotted(1))).json()["hits"][0]["changed"] is True
    index.add(name)
    fresh = client.get(with_id("preview", name), headers=kept)
    assert fresh.status_code == 200 and fresh.content != copy
    os.remove(name)  # noqa: PTH107
    assert client.get(with_id("preview", name)).status_code == 200
    monkeypatch.setattr(stored_pictures, "_tiles", lambda *_: None)  # as in format 1
    assert "does not exist" in refusal(client.get(with_id("preview", name), headers=kept), 404)


def test_no_name_from_a_client_is_followed_as_a_path(writer, index, tmp_path, monkeypatch):
    inside, outside = write_files(tmp_path, {"inside.png": dotted(1), "outside.png": dotted(2) | 128})
    index.add(inside)
    (tmp_path / "link.png").symlink_to(inside)
    (tmp_path / "own.yaml").write_text("search: {}")
    monkeypatch.chdir(tmp_path)
    for name in (outside, "inside.png", str(tmp_path / "link.png"), f"{tmp_path}/./inside.png"):
        refusal(writer.get(with_id("preview", name)), 404)
        refusal(writer.delete(with_id("picture", name)), 404)
        refusal(search(writer, stored=json.dumps({"id": name})), 404)
    for method, route, field in (
        ("POST", "search", "image"),
        ("POST", "search", "negative"),
        ("POST", "upright", "image"),
        ("POST", "compare", "a"),
        ("PUT", "picture?id=x", "image"),
    ):
        response = writer.request(method, f"/api/{route}", files={field: (None, inside)})
        assert f"'{field}' must be an uploaded file" in refusal(response)
    assert "presets" in refusal(search(writer, QUERY, config="own.yaml"))

    for name in (outside, f"{outside}#t=0.000"):  # ids that only look like a file's and a frame's
        writer.put(with_id("picture", name), files={"image": QUERY})
        assert writer.get(with_id("preview", name)).content == writer.get("/api/preview?id=a").content


def test_bad_input_gets_a_sentence_that_names_the_cause(writer, index):
    for fields, cause in (
        ({"top": 0}, "'top'"),
        ({"top": "many"}, "'top'"),
        ({"top": 1001}, "at most 1,000"),
        ({"instances": 1001}, "at most 1000"),
        ({"box": "1,2,3"}, "four numbers"),
        ({"box": "0,0,nan,9"}, "four numbers"),
        ({"box": "0,0,900,900"}, "outside the picture"),
        ({"box": ["0,0,9,9"] * 2}, "more 'box' fields"),
        ({"where": "shop=north"}, "JSON object"),
        ({"where": "[" * 50_000}, "JSON object"),
        ({"where": " " * 64_001}, "64,000"),
        ({"where": '{"shop": {"<": NaN}}'}, "Metadata maps"),
        ({"where": '{"shop": {"a": 1}}'}, "no operator"),
        ({"where": '{"shpo": 1}'}, "the keys are shop"),
        ({"stored": '{"id": 1}'}, "stored example"),
        ({"stored": '{"id": "a", "box": [0, 0, "9", true]}'}, "four numbers"),
        ({"stored": ['{"id": "a"}'] * 100}, "at most 100"),
        ({"format": "xml"}, "'csv'"),
        ({"bbox": "0,0,9,9"}, "'bbox' is not a field"),
    ):
        sentence = refusal(search(writer, QUERY, **fields))
        assert cause in sentence and len(sentence) < 700
    assert "needs a picture" in refusal(search(writer, top=3))
    assert "needs a picture" in refusal(writer.post("/api/search"))
    assert "not a picture" in refusal(search(writer, b"words"))
    assert "cut off" in refusal(search(writer, QUERY[:60]))
    broken = {"Content-Type": "multipart/form-data; boundary=x"}
    assert "multipart" in refusal(writer.post("/api/search", content=QUERY, headers=broken))
    assert refusal(writer.post("/api/compare", files={"a": QUERY})) == "'b' is missing."
    assert refusal(writer.get("/api/preview")) == "'id' is missing."
    assert "UTF-8" in refusal(writer.get("/api/preview?id=%e9"))
    assert "4,096" in refusal(writer.get("/api/preview?id=a&size=5000"))
    assert "1,000" in refusal(writer.get("/api/pictures?count=5000"))
    assert "no route GET /api/search" in refusal(writer.get("/api/search"), 405)
    for path in ("/docs", "/redoc", "/static/%00", "/static/%2e%2e/app.py", "/static/" + "x" * 5000):
        refusal(writer.get(path), 404)
    assert "500" in refusal(writer.put(with_id("picture", "x" * 501), files={"image": QUERY}))
    assert "Metadata" in refusal(
        writer.put("/api/picture?id=a", files={"image": QUERY}, data={"metadata": '{"a": [[]]}'})
    )
    assert "not a picture" in refusal(writer.put("/api/picture?id=a", files={"image": b"words"}))
    assert index.metadata("a") == {"shop": "north"}


def test_an_index_that_has_gone_is_a_503(client, index):
    index.path.rename(index.path.with_name("elsewhere"))
    assert index.path.name in refusal(search(client, QUERY), 503)
