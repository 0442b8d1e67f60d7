import pytest

from gridsearch_core import InputError
from gridsearch_core.input.id_lists import read_ids

IDS = ["sku-17", "my café, north.jpg"]


@pytest.mark.parametrize(
    "text",
    [
        "sku-17\nmy café, north.jpg",
        "\ufeffsku-17\r\nmy café, north.jpg\r\n",
        "sku-17\rmy café, north.jpg\r",
        "\n  sku-17\t\n \n\nmy café, north.jpg\u00a0\n\n",
        'ID\nsku-17\n"my café, north.jpg"\n',
        '"id";;\n"sku-17";;\n;;\nmy café, north.jpg;;\n',
        "sku-17,\nmy café, north.jpg,\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    (path := tmp_path / "ids.txt").write_bytes(text.encode())
    assert read_ids(path, IDS.__contains__) == IDS


def test_an_id_that_looks_untidy_is_left_as_it_is(tmp_path):
    odd = ["id", " padded ", '"quoted"', "comma,", "a\u2028b"]
    (path := tmp_path / "ids.txt").write_bytes("\n".join(odd).encode())
    assert read_ids(path, odd.__contains__) == odd


def test_another_encoding_is_named(tmp_path):
    (path := tmp_path / "ids.txt").write_text("sku-17", "utf-16")
    with pytest.raises(InputError, match="line 1: the text is not UTF-8"):
        read_ids(path, IDS.__contains__)
