"""Against a real server, which `.ci/with-s3` starts."""

import os
import sys
import uuid

import pytest
from source_files import encoded, words_by_place, zipped

from gridsearch_core import Index, InputError

ACCESS_KEY, SECRET_KEY = "DUMMYACCESSKEY", "dummy/secret+key"


@pytest.fixture
def s3(monkeypatch):
    """The client that the engine gets too. It knows of no other server or account."""
    if not (address := os.environ.get("GRIDSEARCH_S3")):
        (pytest.fail if os.environ.get("GRIDSEARCH_REQUIRE_ALL") else pytest.skip)("GRIDSEARCH_S3 is not set")
    from s3fs import S3FileSystem

    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    settings = {"ENDPOINT_URL": address, "ACCESS_KEY_ID": ACCESS_KEY, "SECRET_ACCESS_KEY": SECRET_KEY}
    settings |= {"EC2_METADATA_DISABLED": "true", "CONFIG_FILE": os.devnull, "SHARED_CREDENTIALS_FILE": os.devnull}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    yield S3FileSystem()
    S3FileSystem.clear_instance_cache()


@pytest.fixture
def bucket(s3):
    s3.mkdir(url := f"s3://tests-{uuid.uuid4().hex}")
    yield url
    s3.rm(url, recursive=True)


@pytest.fixture
def requests(s3, monkeypatch):
    """The operation and key of each, as they are sent."""
    from aiobotocore.client import AioBaseClient

    sent, send = [], AioBaseClient._make_api_call

    def spy(client, operation, arguments):
        sent.append((operation, arguments.get("Key")))
        return send(client, operation, arguments)

    monkeypatch.setattr(AioBaseClient, "_make_api_call", spy)
    return sent


def put(s3, bucket, words):
    for key, word in words.items():
        s3.pipe_file(f"{bucket}/{key}", encoded(word))


def test_all_below_a_prefix_is_indexed_and_previewed(s3, bucket, toy_index, requests):
    put(s3, bucket, {"p/a.png": 1, "p/deep/é +#1@2x[a]?.png": 2, "p/.hidden.png": 3, "p2/other.png": 4})
    s3.pipe({f"{bucket}/p/c.zip": zipped({"d.png": encoded(5)}), f"{bucket}/p/e.txt": b"", f"{bucket}/p/f.jpg": b""})
    s3.call_s3("put_object", Bucket=bucket.removeprefix("s3://"), Key="p/empty/")
    report = (index := toy_index()).add(f"{bucket}/p")
    assert [skipped.path for skipped in report.skipped] == [f"{bucket}/p/e.txt", f"{bucket}/p/f.jpg"]
    assert words_by_place(index, f"{bucket}/p/") == {"a.png": 1, "deep/é +#1@2x[a]?.png": 2, "c.zip#member=d.png": 5}
    requests.clear()
    assert {index.preview(name, 96).pixels.shape for name in index.ids()} == {(64, 96, 3)}
    assert requests == []


def test_a_second_run_reads_only_what_changed(s3, bucket, toy_index, requests):
    put(s3, bucket, {"a.png": 1, "b.png": 2})
    (index := toy_index()).add(bucket)
    requests.clear()
    assert index.add(f"{bucket}/").unchanged == [f"{bucket}/a.png", f"{bucket}/b.png"]
    assert {key for _, key in requests} == {None}
    assert index.add(f"{bucket}/a.png").unchanged == [f"{bucket}/a.png"]
    put(s3, bucket, {"b.png": 3, "c.png": 4})
    report = index.add(bucket)
    assert (report.replaced, report.added) == ([f"{bucket}/b.png"], [f"{bucket}/c.png"])
    assert {key for operation, key in requests if operation == "GetObject"} == {"b.png", "c.png"}
    assert words_by_place(index, f"{bucket}/") == {"a.png": 1, "b.png": 3, "c.png": 4}


def test_prune_drops_what_has_left_the_prefix_and_a_move_keeps_its_metadata(s3, bucket, toy_index):
    put(s3, bucket, {"p/a.png": 1, "p/b.png": 2, "p/c.png": 3, "p2/d.png": 4})
    (index := toy_index()).add(bucket, metadata={f"{bucket}/p/c.png": {"shop": "north"}})
    s3.rm([f"{bucket}/p/b.png", f"{bucket}/p2/d.png"])
    s3.mv(f"{bucket}/p/c.png", f"{bucket}/p/e.png")
    assert index.add(f"{bucket}/p", prune=True).pruned == [f"{bucket}/p/b.png"]
    assert words_by_place(index, f"{bucket}/") == {"p/a.png": 1, "p/e.png": 3, "p2/d.png": 4}
    assert index.metadata(f"{bucket}/p/e.png") == {"shop": "north"}


def test_the_command_neither_stores_nor_prints_a_credential(s3, bucket, gridsearch, scenes, tmp_path):
    s3.put_file(scenes.photos / "scene-01.jpg", f"{bucket}/photos/a.jpg")
    s3.put_file(scenes.photos / "scene-04.jpg", f"{bucket}/photos/b.jpg")
    runs = [gridsearch("index", f"{bucket}/photos", "--index", "a.idx") for _ in range(2)]
    assert [run.out.partition(",")[0] for run in runs] == ["2 added", "0 added"]
    runs.append(gridsearch("search", scenes.photos.parent / "logos/volpek.png", "--index", "a.idx", "--json"))
    assert f"{bucket}/photos/a.jpg" in runs[-1].out
    with Index.open("a.idx") as index:
        index.retrain()
        assert len(index) == 2
    everything = repr(runs).encode() + b"".join(file.read_bytes() for file in (tmp_path / "a.idx").iterdir())
    assert ACCESS_KEY.encode() not in everything
    assert SECRET_KEY.encode() not in everything


@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_a_wrong_key_prunes_nothing_and_is_not_printed(s3, bucket, toy_index, monkeypatch, variable):
    put(s3, bucket, {"a.png": 1})
    (index := toy_index()).add(bucket)
    monkeypatch.setenv(variable, "WRONGKEY")
    s3.clear_instance_cache()
    with pytest.raises(InputError, match=f"^Cannot read {bucket}: .*(signature|access key)") as caught:
        index.add(bucket, prune=True)
    assert "WRONGKEY" not in str(caught.value)
    assert len(index) == 1


def test_a_mistyped_url_leaves_no_index(bucket, gridsearch, tmp_path):
    for url in (f"{bucket}/none", f"{bucket}-none"):
        assert f"{url} does not exist" in gridsearch("index", url, "--index", "a.idx").refusal
    assert not (tmp_path / "a.idx").exists()


@pytest.mark.parametrize("missing", ["fsspec", "s3fs"])
def test_the_missing_extra_is_named(bucket, gridsearch, monkeypatch, missing):
    with monkeypatch.context() as without:
        without.setitem(sys.modules, missing, None)
        refusal = gridsearch("index", bucket, "--index", "a.idx").refusal
    assert f"needs {missing}; add it with: pip install 'gridsearch-visual[cloud]'" in refusal
