"""PNG files with more metadata than Pillow allows, and those with more than the 8 bits a colour that it keeps."""

from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL.PngImagePlugin import PngImageFile, PngStream

_METADATA = (b"iCCP", b"iTXt", b"tEXt", b"zTXt")
# Finding a chunk too large costs a megabyte of unpacking, so after this many no more are tried.
_MOST_OVERSIZED = 8


class _Stream(PngStream):
    _oversized = 0

    def call(self, cid: bytes, pos: int, length: int) -> bytes:
        if cid not in _METADATA:
            return super().call(cid, pos, length)
        if self._oversized < _MOST_OVERSIZED:
            try:
                return super().call(cid, pos, length)
            except ValueError:
                self._oversized += 1
        assert self.fp is not None
        self.fp.seek(pos)
        return self.fp.read(length)


class PngFile(PngImageFile):
    """Passes over metadata that is too large. Raising Pillow's limit would do so for the whole program."""

    @property
    def png(self) -> PngStream | None:
        return self._stream

    @png.setter
    def png(self, stream: PngStream | None) -> None:
        self._stream = _Stream(stream.fp) if stream and stream.fp else None


def deep_samples(file: IO[bytes], layout: str) -> tuple[NDArray[np.uint16], dict[Any, Any]]:
    """The pixels and the metadata of a file whose `layout` is RGB;16B, RGBA;16B or LA;16B."""

    def unpacked_as(layout: str) -> PngFile:
        file.seek(0)
        image = PngFile(file)
        image.tile = [tile._replace(args=layout) for tile in image.tile]
        image.load()
        return image

    if layout == "LA;16B":
        image = unpacked_as("RGBA")
        return np.asarray(image).view(">u2"), image.info
    samples = np.asarray(unpacked_as(layout)).astype(np.uint16)
    samples <<= 8
    # Told the wrong byte order, Pillow keeps the low bytes.
    samples |= np.asarray(image := unpacked_as(layout.replace("16B", "16L")))
    return samples, image.info
