import json

from gridsearch_core import Index


def test_split_and_merge_leave_searches_as_they_were(gridsearch, scenes, scenes_index):
    def hits(index):
        return json.loads(gridsearch("search", scenes.photos / "scene-01.jpg", "--index", index, "--json").out)["hits"]

    split = gridsearch("split", "--index", scenes_index, "a", "b")
    assert split.out == "a holds 3 pictures.\nb holds 3 pictures.\n"
    assert "learned from only 6 pictures" in split.err
    assert gridsearch("merge", "b", "--index", "new").out == "Added 3 pictures to new, which holds 3.\n"
    assert gridsearch("merge", "a", "b", "--index", "new").out == "Added 3 pictures to new, which holds 6.\n"
    assert gridsearch("verify", "--index", "new").code == 0
    gridsearch("merge", "a", "b", "--index", "in-order")
    assert hits("in-order") == hits(scenes_index) != []


def test_create_needs_a_settled_vocabulary(gridsearch, scenes_index, photos):
    assert "provisional" in gridsearch("create", "--like", scenes_index, "--index", "b").refusal
    gridsearch("split", "--index", scenes_index, "a")
    assert gridsearch("create", "--like", "a", "--index", "b").out == "Created b, empty, with the vocabulary of a.\n"
    assert gridsearch("index", photos, "--index", "b").code == 0
    assert gridsearch("merge", "b", "--index", "a").out == "Added 2 pictures to a, which holds 8.\n"


def test_a_failed_merge_creates_no_index(gridsearch, scenes_index):
    assert "absent" in gridsearch("merge", scenes_index, "absent", "--index", "new").refusal
    assert not Index.exists("new")
