import io
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from gridsearch_core.base.errors import PictureError
from gridsearch_core.input.decoder import MAX_FILE_BYTES
from gridsearch_core.input.pictures import read_picture

pytestmark = pytest.mark.filterwarnings("error")

HEIC_HEAD = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"


def reason(source):
    with pytest.raises(PictureError) as caught:
        read_picture(source, longest=20)
    return caught.value.reason


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a picture"),
        (b"P5 14000 12600 255\n", "175 megapixels"),
        (b"P5 90000 90000 255\n", "175 megapixels"),
        (np.zeros((3, 9, 9)), "channels last"),
        (np.zeros(9), "channels last"),
        (np.zeros((0, 9)), "no pixels"),
        (np.zeros((9, 9), np.int64), "not int64"),
        (np.full((9, 9), 255.0), "from 0 to 1"),
        (np.full((9, 9), np.nan), "from 0 to 1"),
        (None, "not NoneType"),
    ],
)
def test_refusal_gives_the_cause(source, cause):
    assert cause in reason(source)


@pytest.mark.parametrize("kept", [0.005, 0.5, 0.95])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "AVIF"])
def test_cut_off_file_is_refused_in_silence(format, kept, capfd):
    buffer = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)).save(buffer, format)
    assert "cut off" in reason(buffer.getvalue()[: int(buffer.tell() * kept)])
    assert capfd.readouterr() == ("", "")


def test_paths_that_are_not_picture_files(tmp_path):
    assert reason(tmp_path / "gone.jpg") == "the file does not exist"
    assert reason(tmp_path) == "it is a folder"
    os.mkfifo(tmp_path / "pipe.jpg")
    assert reason(tmp_path / "pipe.jpg") == "it is not a regular file"
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert "limit of 1000 MB" in reason(tmp_path / "huge.jpg")


def test_message_names_the_source():
    with pytest.raises(PictureError, match=r"^Cannot read sku-17: the file is empty\.$"):
        read_picture(b"", name="sku-17")


def test_content_decides_the_format_whatever_the_name(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.jpg")
    Image.new("RGB", (5, 4)).save(path, "PNG")
    assert read_picture(path).size == (5, 4)


def test_heic_uses_its_plugin_or_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert "pip install pillow-heif" in reason(HEIC_HEAD)
    monkeypatch.setitem(sys.modules, "pillow_heif", SimpleNamespace(HeifImageFile=lambda file: Image.new("L", (5, 4))))
    assert read_picture(HEIC_HEAD).size == (5, 4)
