import os

import pytest
from fsspec.implementations.local import LocalFileSystem
from source_files import encoded, served, words_by_place

from gridsearch_core import InputError


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "files").mkdir()
    (folder / "a.png").write_bytes(encoded(1))
    return folder


@pytest.mark.parametrize(
    "url",
    [
        "memory://user:SECRET@bucket/a",
        "memory://user:SECRET/SECRET@bucket/a",
        "memory://SECRET@bucket/a",
        "memory://bucket/a?signature=SECRET",
        "simplecache::memory://user:SECRET@bucket/a",
    ],
)
def test_a_url_with_a_credential_is_refused_and_not_repeated(gridsearch, tmp_path, url):
    refusal = gridsearch("index", url, "--index", "a.idx").refusal
    assert "keep credentials in the environment" in refusal
    assert "SECRET" not in refusal
    assert not (tmp_path / "a.idx").exists()


@pytest.mark.parametrize("named", ["/a.png", "/"])
def test_a_file_on_a_web_server_is_read_again_once_it_has_changed(toy_index, folder, named):
    index = toy_index()
    with served(folder) as (address, _):
        url = f"{address}/a.png"
        assert (index.add(address + named).added, index.add(address + named).unchanged) == ([url], [url])
        (folder / "a.png").write_bytes(encoded(2))
        os.utime(folder / "a.png", (0, 0))
        assert index.add(address + named).replaced == [url]
    assert words_by_place(index, url) == {"": 2}


def test_an_at_sign_in_a_name_is_no_credential(toy_index, folder):
    (folder / "a.png").rename(folder / "a@2x.png")
    with served(folder) as (address, _):
        assert toy_index().add(url := f"{address}/a@2x.png").added == [url]


def test_a_download_that_fails_is_skipped_with_its_cause(toy_index, folder, monkeypatch):
    def denied(*_):
        raise PermissionError("Access Denied")

    monkeypatch.setattr(LocalFileSystem, "get_file", denied)
    assert [skipped.reason for skipped in toy_index().add(f"file://{folder}").skipped] == ["access denied"]


def test_an_unknown_scheme_is_refused(toy_index):
    with pytest.raises(InputError, match="Cannot read unheard://a: Protocol not known"):
        toy_index().add("unheard://a")
