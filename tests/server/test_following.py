"""What lets a page follow the index, and speak of files by the names that people see."""

import pytest
from PIL import Image
from server.clients import png, refusal, search
from toys import with_words


def test_the_commit_mark_changes_with_the_index_and_only_then(serve, client, index):
    def mark(client=client):
        return client.get("/api/commit").json()["commit"]

    marks = [mark()]
    assert marks == [mark(serve(index))] == [client.get("/api/info").json()["commit"]]
    for change in (lambda: index.add_image("a", with_words(7)), lambda: index.remove("b")):
        change()
        marks.append(mark())
    assert len(set(marks)) == 3


def test_a_replaced_picture_has_another_preview_url(client, index, tmp_path):
    def previews(word):
        Image.fromarray(with_words(word)).save(tmp_path / "file.png")
        index.add(tmp_path / "file.png")
        index.add_image("memory", with_words(word))
        hits = {hit["preview"] for hit in search(client, png(with_words(word)), details=True).json()["hits"]}
        assert len(hits) == 2 and hits < {each["preview"] for each in client.get("/api/pictures").json()["pictures"]}
        return hits

    assert not previews(100) & previews(250)


def test_a_name_is_matched_as_it_is_shown(client, index, tmp_path):
    (folder := tmp_path / "data").mkdir()
    for word, name in enumerate(("Cafe\u0301  front.png", "update.png"), 20):
        Image.fromarray(with_words(word)).save(folder / name)
    index.add(folder)

    def total(**parameters):
        return client.get("/api/pictures", params=parameters).json()["total"]

    assert [total(name=text) for text in ("dat", "data", " CAFÉ front.png\u00a0", "png ", " ")] == [1, 0, 1, 2, 5]
    assert total(containing="data") == 2


@pytest.mark.parametrize("route", ["search", "upright"])
def test_an_error_names_the_upload(client, route):
    assert "notes.txt" in refusal(client.post(f"/api/{route}", files={"image": ("notes.txt", b"no picture")}))
