import csv
import io
import json

import pytest
from server.clients import RED, png, refusal, search
from toys import with_words

QUERY = png(with_words(1, 2, 3))


def export(client, hits, **fields):
    return client.post("/api/export", files={"hits": json.dumps(hits).encode()}, data=fields)


def table(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def hit(name, **more):
    return {"id": name, "box": [1, 2, 30, 40], "match": True, "confidence": 0.9, "score": 3} | more


def test_an_export_has_the_persons_order_boxes_and_verdicts(client):
    right = hit("c", match=False, verdict="right", corrected=True, box=[-5, 6, 50, 999])
    hits = [right, hit("a", verdict="wrong"), hit("b"), hit("a", match=False, rank=7)]
    columns = ("rank", "id", "match", "decided_by", "corrected", "x0", "y1", "metadata.shop")
    assert [[row[key] for key in columns] for row in table(export(client, hits))] == [
        ["1", "c", "true", "person", "true", "0.0", "64.0", "north"],
        ["2", "b", "true", "engine", "false", "1.0", "40.0", "south"],
        ["7", "a", "false", "engine", "false", "1.0", "40.0", "north"],
    ]
    coco = export(client, hits, format="coco", query="logo").json()
    assert [image["file_name"] for image in coco["images"]] == ["c", "b"] and coco["categories"][0]["name"] == "logo"
    assert [(each["bbox"], each["decided_by"]) for each in coco["annotations"]] == [
        ([0, 6, 50, 58], "person"),
        ([1, 2, 29, 38], "engine"),
    ]


def test_hits_that_nobody_touched_are_exported_as_a_search_does(client):
    hits = search(client, QUERY, details=True, instances="all").json()["hits"]
    expected = table(search(client, QUERY, format="csv"))
    assert expected and table(export(client, hits, query="upload")) == [
        row | {"decided_by": "engine", "corrected": "false"} for row in expected
    ]


def test_text_stays_text(client, index):
    index.add_image("=1+1\udcff", with_words(4))
    (row,) = table(export(client, [hit("=1+1\udcff")], query="@SUM(A1)"))
    assert row["id"].startswith("'=1+1") and row["query"] == "'@SUM(A1)"


def test_a_picture_that_has_gone_or_was_replaced_is_not_passed_off(client, index):
    hits = [hit("a", preview=client.get("/api/picture?id=a").json()["preview"])]
    index.add_image("a", RED)
    assert table(export(client, hits))[0]["changed"] == "true"
    assert export(client, hits, format="coco").json()["annotations"] == []
    index.remove("a")
    assert "no longer has 'a'" in refusal(export(client, hits), 409)


@pytest.mark.parametrize(
    ("hits", "cause"),
    [
        ({}, "JSON array"),
        ([{"id": 1}], "JSON array"),
        ([hit("a"), hit("a", box=[0, 0, float("nan"), 1])], "'box' of hit 2"),
        ([hit("a", box=[9, 0, 1, 5])], "top left"),
        ([hit("a", verdict="maybe")], "'verdict' of hit 1"),
    ],
)
def test_bad_hits_are_refused(client, hits, cause):
    assert cause in refusal(export(client, hits))


def test_an_export_is_limited(serve, index):
    client = serve(index, matches=2)
    assert "at most 2 hits" in refusal(export(client, [hit("a")] * 3), 413)
    assert "bytes" in refusal(export(client, [hit("a" * 2_000_000)]), 413)


def test_a_search_can_give_every_match(serve, index):
    for number in range(30):
        index.add_image(f"copy {number}", with_words(1, 2, 3))
    client, every = serve(index, top=25), {"min_confidence": 0}
    count = len(index.search(QUERY, top=100, min_confidence=0))
    assert count > 30 and not search(client, QUERY, **every).json()["complete"]
    answer = search(client, QUERY, all=True, details=True, **every).json()
    assert (len(answer["hits"]), answer["complete"]) == (count, True)
    assert [bool(each["score_map"]) for each in answer["hits"]] == [True] * 25 + [False] * (count - 25)
    assert len(table(search(client, QUERY, format="csv", instances=1, **every))) == count
    assert len(search(client, QUERY, format="coco", **every).json()["images"]) == count
    assert len(table(search(client, QUERY, format="csv", top=5, **every))) == 5
    narrow = serve(index, matches=22)
    assert not search(narrow, QUERY, all=True, **every).json()["complete"]
    assert "More than 22" in refusal(search(narrow, QUERY, format="csv", **every), 413)


@pytest.mark.parametrize("preview", ["api/preview?id=copy%20(1)&v={}", "api/preview?id=copy%20%281%29"])
def test_a_preview_that_is_escaped_otherwise_is_of_the_same_picture(client, index, preview):
    index.add_image("copy (1)", RED)
    version = client.get("/api/picture", params={"id": "copy (1)"}).json()["preview"].partition("&v=")[2]
    assert len(export(client, [hit("copy (1)", preview=preview.format(version))], format="coco").json()["images"]) == 1
