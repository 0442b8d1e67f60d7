"""What is past a limit is refused, and what is within it is read, by a process with little memory and time."""

import io
import struct
import subprocess
import sys
import zlib

import pytest
from PIL import Image

from gridsearch_core import PictureError, read_picture

CAPPED = """
import resource, sys
from pathlib import Path
from gridsearch_core import GridSearchError, read_picture
from gridsearch_core.input.tables import read_table
from gridsearch_core.input.yaml_files import read_yaml

mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 150_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
readers = {".yaml": read_yaml, ".csv": lambda path: read_table(path, required=())}
for path in map(Path, sys.argv[1:]):
    try:
        print(readers.get(path.suffix, lambda path: read_picture(path, longest=800).size)(path))
    except GridSearchError as error:
        print(error)
"""


def grey_jpeg(width, height):
    """Written without ever holding its pixels: each block of a flat mid-grey is the same six bits."""
    Image.new("L", (8, 8), 128).save(file := io.BytesIO(), "JPEG")
    head = file.getvalue()[: file.getvalue().index(b"\xff\xda") + 10]
    at = head.index(b"\xff\xc0") + 5
    return (
        head[:at]
        + struct.pack(">HH", height, width)
        + head[at + 4 :]
        + b"\x28\xa2\x8a" * (width * height // 256)
        + b"\xff\xd9"
    )


def png_header(width, height):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + chunk + struct.pack(">I", zlib.crc32(chunk)) + b"\0\0\0\0IDAT"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_limits_hold_under_a_cap_on_memory_and_time(tmp_path):
    aliases = "k0: &k0 [x, x]\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}x]\n" for n in range(12))
    cases = {
        "phone.jpg": (grey_jpeg(16320, 12240), "(16320, 12240)"),
        "wide.jpg": (grey_jpeg(20000, 13200), "the limit is 260 megapixels"),
        "bomb.png": (png_header(60000, 60000), "limit of 175 megapixels"),
        "long.png": (1_000_000_001, "limit of 1000 MB"),
        "long.csv": (250_000_001, "the limit is 250 MB"),
        "long.yaml": (1_000_000_000, "the limit is 1 MB"),
        "deep.yaml": (b"a: " + b"[" * 900_000, "more than 32 levels"),
        "many.yaml": (b"a: [" + b"1," * 400_000 + b"]", "more than 10,000 values"),
        "aliases.yaml": (aliases.encode(), "more than 10,000 values"),
    }
    for name, (content, _) in cases.items():
        with (tmp_path / name).open("wb") as file:
            file.truncate(content) if isinstance(content, int) else file.write(content)
    run = subprocess.run([sys.executable, "-c", CAPPED, *cases], cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    for line, (_, expected) in zip(run.stdout.splitlines(), cases.values(), strict=True):
        assert expected in line


def test_a_lowered_limit_of_pillow_holds_for_jpeg_too(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 500_000)
    with pytest.raises(PictureError, match="limit of 1 megapixels"):
        read_picture(grey_jpeg(1600, 1600), longest=100)
