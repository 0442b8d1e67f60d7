from server.clients import TOKEN, found, png, refusal, search
from toys import with_words, write_files

from gridsearch_core import Index, Shards
from gridsearch_core.search import given_pictures

QUERY = png(with_words(1, 2, 3))


def test_each_given_picture_gets_a_hit(client):
    assert found(search(client, QUERY, ids='["c", "b"]')) == ["b", "c"]
    assert found(search(client, QUERY, ids=['["c"]', '["a"]'])) == ["a", "c"]
    assert found(search(client, QUERY, ids='["c", "b"]', top=1)) == ["b"]
    assert found(search(client, QUERY, ids="[]")) == []


def test_wrong_ids_are_refused(serve, index):
    client = serve(index, top=2)
    assert "no picture 'z'" in refusal(search(client, QUERY, ids='["a", "z"]'))
    assert "at most 2 ids, not 3" in refusal(search(client, QUERY, ids='["a", "b", "c"]'))
    for text in ("a", "", "[1]", '"a"', "null"):
        assert "must be a JSON array of strings" in refusal(search(client, QUERY, ids=text))


def test_an_id_is_never_followed_as_a_path(client, index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index.add(write_files(tmp_path, {"d.png": with_words(1)}))
    assert "no picture 'd.png'" in refusal(search(client, QUERY, ids='["d.png"]'))


def test_a_shard_on_a_server_gives_the_same_verdicts(serve, scenes, scenes_index, monkeypatch):
    monkeypatch.setattr(given_pictures, "_BYSTANDERS", 1)
    with Index.open(scenes_index) as index, Shards.open(str(serve(index, token=TOKEN).base_url), token=TOKEN) as far:
        hits, near = (each.search(scenes.logos["volpek"], ids=index.ids()[:3]) for each in (far, index))
    assert hits == near and [hit.match for hit in hits] == [True, False, False]
