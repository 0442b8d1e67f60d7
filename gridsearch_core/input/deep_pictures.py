"""Pictures of more than 8 bits a value, as 8-bit ones. Pillow would clip their greys and cut their colours short."""

import re
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from . import png_files, tiff_samples
from .refusals import UnsupportedError
from .tiff_files import needs_own_decoding
from .tones import Tones, opacity_tones, tones_of

_PREMULTIPLIED, _STRAIGHT = 1, 2
# The start of a JPEG 2000 code stream, up to the depth of its first channel, less one.
_JPEG_2000_DEPTH = re.compile(rb"\xff\x4f\xff\x51.{38}(.)", re.DOTALL)
_JPEG_2000_HEAD = 4_000_000


def in_eight_bits(image: Any) -> Image.Image:
    """`image` itself if it has no more. Otherwise a new one, with the same orientation tag."""
    if isinstance(image, TiffImageFile) and needs_own_decoding(image):
        return _from_tiff(image)
    if (undecoded := getattr(image, "tile", None)) and image.fp:
        codec, _, offset, layout = undecoded[0]
        if image.format == "PNG" and layout in ("RGB;16B", "RGBA;16B", "LA;16B") and not image.tell():
            return _with_metadata(*png_files.deep_samples(image.fp, layout))
        if codec in ("ppm", "ppm_plain") and image.mode in ("I", "RGB") and layout[-1] > 255:
            return from_samples(_pnm_samples(image, offset, layout[-1], is_text=codec == "ppm_plain"))
        if codec == "jpeg2k" and image.mode in ("LA", "RGB", "RGBA") and _jpeg_2000_depth(image.fp) in range(9, 17):
            return from_samples(_jpeg_2000_samples(image))
    if image.mode == "F" or image.mode.startswith("I"):
        samples = np.asarray(image)[..., None]
        is_widened = image.format == "PPM" and image.mode == "I"  # from 16 bits, by Pillow
        return _with_metadata(samples.astype(np.uint16) if is_widened else samples, image.info)
    same: Image.Image = image
    return same


def from_samples(samples: NDArray[Any], *, has_profile: bool = False) -> Image.Image:
    """`samples` is height x width x channels: grey or RGB, and then perhaps alpha."""
    colours, opacity = (samples, None) if samples.shape[2] % 2 else (samples[..., :-1], samples[..., -1])
    is_plain = samples.dtype == np.uint8
    pixels = colours if is_plain else tones_of(colours, opacity, has_profile=has_profile).to_bytes(colours)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if opacity is not None:
        image.putalpha(Image.fromarray(opacity_tones(opacity).to_bytes(opacity)))
    return image


def _with_metadata(samples: NDArray[Any], info: dict[Any, Any]) -> Image.Image:
    image = from_samples(samples, has_profile="icc_profile" in info or "srgb" in info)
    image.info = dict(info)
    if (transparent := image.info.pop("transparency", None)) is not None:
        image.putalpha(Image.fromarray(np.asarray((samples != transparent).any(axis=2))))
    return image


def _from_tiff(page: TiffImageFile) -> Image.Image:
    assert page.fp is not None
    tags = page.tag_v2
    model, count = tags.get(Tag.PhotometricInterpretation), tiff_samples.colour_count(tags)
    alpha = tiff_samples.listed(tags, Tag.ExtraSamples, _STRAIGHT)[0] if tags.get(Tag.SamplesPerPixel, 1) > count else 0
    if model in (tiff_samples.CMYK, tiff_samples.LAB):
        samples = tiff_samples.read_samples(page.fp, tags, count)
        is_float = samples.dtype.kind == "f"
        pixels = Tones((0, 1)).to_bytes(samples) if is_float else (samples >> 8 * (samples.itemsize - 1)).astype("u1")
        image = Image.frombytes("CMYK" if model == tiff_samples.CMYK else "LAB", pixels.shape[1::-1], pixels.tobytes())
    else:
        samples = tiff_samples.read_samples(page.fp, tags, count + (alpha in (_PREMULTIPLIED, _STRAIGHT)))
        image = from_samples(samples, has_profile=Tag.InterColorProfile in tags)
        if alpha == _PREMULTIPLIED:
            image = Image.frombytes(image.mode.replace("A", "a"), image.size, image.tobytes()).convert(image.mode)
        if model == tiff_samples.WHITE_IS_ZERO:
            image = image.point([*range(255, -1, -1), *range(256)][: 256 * len(image.mode)])
    image.getexif()[Tag.Orientation] = tags.get(Tag.Orientation, 1)
    return image


def _pnm_samples(image: Any, offset: int, most: int, *, is_text: bool) -> NDArray[np.uint16]:
    shape = image.height, image.width, len(image.getbands())
    count = shape[0] * shape[1] * shape[2]
    image.fp.seek(offset)
    if is_text:
        values = np.fromstring(re.sub(rb"#.*", b"", image.fp.read()), np.uint16, sep=" ")[:count]
    else:
        values = np.frombuffer(image.fp.read(2 * count), ">u2")
    widened = (np.arange(65536) * (65535 / most)).round().clip(0, 65535).astype(np.uint16)
    return np.asarray(widened[values.reshape(shape)])


def _jpeg_2000_depth(file: IO[bytes]) -> int | None:
    file.seek(0)
    found = _JPEG_2000_DEPTH.search(file.read(_JPEG_2000_HEAD))
    return ord(found[1]) + 1 if found else None


def _jpeg_2000_samples(image: Any) -> NDArray[Any]:
    """Pillow rounds the greatest values up to 256, which it stores as 0."""
    import cv2

    if image.mode == "LA":
        raise UnsupportedError("JPEG 2000 in grey with alpha is supported only up to 8 bits")
    image.fp.seek(0)
    if (samples := cv2.imdecode(np.frombuffer(image.fp.read(), np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise ValueError("its pixels cannot be decoded")
    return samples[..., [2, 1, 0, 3][: samples.shape[2]]]
