import pytest
from server.clients import png
from toys import with_words

from gridsearch_core import search_batch

FOX, OWL = png(with_words(1, 2, 3)), png(with_words(9))


def batch(client, files=(("fox.png", FOX), ("owl.png", OWL)), **fields):
    return client.post("/api/batch", files=[("image", file) for file in files], data={"min_confidence": 0, **fields})


def test_a_batch_answers_as_the_index_does(client, index):
    answer = batch(client, by="shop").json()
    assert answer == search_batch(index, {"fox": FOX, "owl": OWL}, min_confidence=0).to_json("shop")
    rows = [(row["query"], row["metadata.shop"], row["pictures"]) for row in answer["by"]]
    assert rows == [("fox", "north", 1), ("fox", "south", 1), ("owl", "north", 1)]
    assert batch(client, where='{"added": {">=": "2999"}}').json()["searched"] == 0


def test_uploads_of_one_name_are_one_object_and_a_bad_one_is_skipped(client):
    answer = batch(client, [("a", FOX), ("b", OWL), ("/etc/c.png", b"no picture")], name=["both", "both"]).json()
    assert [(each["name"], each["pictures"]) for each in answer["queries"]] == [("both", 3)]
    assert [each["path"] for each in answer["skipped"]] == ["c, example 1"]


@pytest.mark.parametrize(
    ("kind", "part"),
    [("totals", "fox,2,2,"), ("csv", "owl,1,c,true"), ("coco", '"file_name":"c"'), ("html", "Found 2 of 2 objects.")],
)
def test_a_batch_as_a_file(client, kind, part):
    answer = batch(client, format=kind)
    assert part in answer.text
    assert answer.headers["Content-Disposition"].startswith("attachment")


def test_the_limit_on_matches_marks_the_totals(serve, index):
    fox, _ = batch(serve(index, matches=2)).json()["queries"]
    assert (fox["pictures"], fox["complete"]) == (1, False)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"by": "shp"}, "Cannot total by"), ({"min_confidence": 2}, "min_confidence"), ({"name": list("abc")}, "more")],
)
def test_bad_fields_are_refused(client, fields, cause):
    answer = batch(client, **fields)
    assert answer.is_client_error
    assert cause in answer.json()["error"]
