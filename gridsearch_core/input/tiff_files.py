"""The headers of a TIFF file: which picture is the real one, and who can decode it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import COMPRESSION_INFO, TiffImageFile

from .refusals import CAMERA_RAW, UnsupportedError
from .tiff_samples import can_decode, listed, size_of

_SMALLER_COPY_OR_MASK = 0b101
_MOST_PASSED_OVER = 64
# Colour filter array and linear raw; then the compressions of Sony, Epson, Samsung, Nikon, Kodak and Pentax.
_RAW_COLOURS = (32803, 34892)
_RAW_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)
_OTHER_COMPRESSIONS = {
    **dict.fromkeys((33003, 33004, 33005, 34712), "JPEG 2000"),
    **dict.fromkeys((50002, 52546), "JPEG XL"),
    **dict.fromkeys((22610, 34934), "JPEG XR"),
    **dict.fromkeys((34676, 34677), "LogLuv"),
    **dict.fromkeys((34927, 50001), "WebP"),
    9: "JBIG",
    34661: "JBIG",
    32909: "PixarLog",
    34887: "LERC",
    34933: "PNG",
}


class TiffFile(TiffImageFile):
    """Opens at the first picture that is no thumbnail, and can seek to pages that Pillow cannot decode."""

    _refusal: str | None = None

    def _open(self) -> None:
        super()._open()
        if _is_smaller_copy(self.tag_v2):
            with suppress(EOFError):
                for frame in range(1, _MOST_PASSED_OVER):
                    self.seek(frame)
                    if not _is_smaller_copy(self.tag_v2):
                        return
            self.seek(0)

    def _setup(self) -> None:
        self._enter_main_picture()
        tags = self.tag_v2
        self._refusal = _compression_refusal(tags.get(Tag.Compression, 1))
        if not self._refusal:
            try:
                return super()._setup()
            except SyntaxError:
                if Tag.StripOffsets not in tags and Tag.TileOffsets not in tags:
                    raise
            self._refusal = (
                f"its kind of TIFF pixel is not supported ({tags.get(Tag.SamplesPerPixel, 1)} x "
                f"{listed(tags, Tag.BitsPerSample, 1)[0]} bits, colour model {tags.get(Tag.PhotometricInterpretation)})"
            )
        self._size = self._tile_size = size_of(tags)
        self._mode, self.tile = "RGB", []

    def _enter_main_picture(self) -> None:
        """Cameras and scanners put a thumbnail first, and hang the picture below it."""
        tags, file = self.tag_v2, self.fp
        assert file is not None
        _refuse_raw(tags)
        main, is_thumbnail = tags.offset, _is_smaller_copy(tags)
        if not (below := listed(tags, Tag.SubIFDs)[:_MOST_PASSED_OVER]):
            return
        for offset in below:
            file.seek(offset)
            tags.load(file)
            _refuse_raw(tags)
            if is_thumbnail and Tag.ImageWidth in tags and not _is_smaller_copy(tags):
                main, is_thumbnail = offset, False
        file.seek(main)
        tags.load(file)

    def load(self) -> Any:
        if self._refusal:
            raise UnsupportedError(self._refusal)
        return super().load()


def needs_own_decoding(image: TiffImageFile) -> bool:
    """Pillow cuts deep colours to 8 bits, garbles some deep planes and byte orders, and knows few layouts."""
    if not (image.fp and can_decode(image.tag_v2)):
        return False
    is_deep = listed(image.tag_v2, Tag.BitsPerSample)[0] > 8 or listed(image.tag_v2, Tag.SampleFormat, 1)[0] != 1
    is_planar = image.tag_v2.get(Tag.PlanarConfiguration) == 2 and Tag.ExtraSamples in image.tag_v2
    return bool(getattr(image, "_refusal", None) or (image.tile and (is_deep or is_planar)))


def _is_smaller_copy(tags: Mapping[int, Any]) -> bool:
    return bool(tags.get(Tag.NewSubfileType, 0) & _SMALLER_COPY_OR_MASK) or tags.get(Tag.SubfileType) == 2


def _refuse_raw(tags: Mapping[int, Any]) -> None:
    colours, compression = tags.get(Tag.PhotometricInterpretation), tags.get(Tag.Compression)
    if Tag.DNGVersion in tags or colours in _RAW_COLOURS or compression in _RAW_COMPRESSIONS:
        raise UnsupportedError(CAMERA_RAW)


def _compression_refusal(number: int) -> str | None:
    if number in _OTHER_COMPRESSIONS:
        return f"its TIFF compression, {_OTHER_COMPRESSIONS[number]}, is not supported; save it with LZW or Deflate"
    if number not in COMPRESSION_INFO:
        return f"it is damaged, or has an unknown TIFF compression (number {number})"
    return None
