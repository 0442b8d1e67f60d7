import json
import shutil


def test_a_client_encodes_without_the_index_and_the_index_searches_the_packet(gridsearch, photos, tmp_path):
    assert gridsearch("index", photos, "--index", "a.idx", "--config", "hash-bits").code == 0
    assert gridsearch("export-encoder", "a.encoder", "--index", "a.idx").code == 0
    assert "inside the index" in gridsearch("export-encoder", "a.idx/e", "--index", "a.idx").refusal
    photo, encode = photos / "scene-01.jpg", ("encode", "--encoder", "a.encoder", "--out")
    shutil.move("a.idx", "far.idx")
    for _ in range(2):
        assert gridsearch(*encode, "query.gsq", photo).out == "Wrote query.gsq (1020 bytes).\n"
    assert "not a gridsearch packet" in gridsearch(*encode, photo, photo).refusal

    run = gridsearch("search", "query.gsq", "--index", "far.idx", "--json", "--html", "page.html")
    assert [hit["id"] for hit in json.loads(run.out)["hits"] if hit["match"]] == [str(photo)]
    (tmp_path / "cut.gsq").write_bytes((tmp_path / "query.gsq").read_bytes()[:900])
    assert "the packet has 900 bytes" in gridsearch("search", "cut.gsq", "--index", "far.idx").refusal
    assert "learns from them" in gridsearch("retrain", "--index", "far.idx", "--pairs", "pairs.npz").refusal
