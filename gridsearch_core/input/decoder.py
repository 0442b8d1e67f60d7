"""A path, bytes or an array as a Pillow image, or a refusal that gives the cause."""

import importlib
import io
import os
import re
import stat
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from ..base.arguments import name_of
from ..base.errors import GridSearchError, PictureError, UnknownFormatError
from ..base.results import Stored
from .deep_pictures import from_samples
from .png_files import PngFile
from .refusals import CAMERA_RAW, PACKET_SIGNATURE, RAW_SIGNATURE, UnsupportedError
from .tiff_files import TiffFile
from .tones import Tones
from .working_pixels import Picture

PictureSource = str | os.PathLike[str] | bytes | np.ndarray | Image.Image | Picture

# Just under 179 megapixels, where Pillow refuses unless a global setting is changed.
MAX_PIXELS = 175_000_000
# Phones take 200 megapixels, and a JPEG can be opened past Pillow's check.
MAX_JPEG_PIXELS = 260_000_000
# Room for a 100-megapixel TIFF with four uncompressed 16-bit channels.
MAX_FILE_BYTES = 1_000_000_000

# Pillow knows many more, but some of those start other programs or are rarely tested.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000")
_FORMAT_NAMES = "JPEG, PNG, WebP, AVIF, TIFF, GIF, BMP, JPEG 2000, PNM, SVG or PDF"
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_SIGNATURE = re.compile(rb"\xff\xd8|\x89PNG|GIF8|II[*+]\0|MM\0[*+]|RIFF....WEBP|....ftypavi[fs]", re.DOTALL)
_UNSUPPORTED = re.compile(r"unsupported|cannot handle|not (yet )?supported", re.IGNORECASE)
_DAMAGED = "the file is cut off or damaged"
_IGNORE_PILLOW = ("ignore", None, Warning, re.compile(r"PIL\."), 0)


@contextmanager
def open_picture(source: PictureSource, name: str | None) -> Iterator[Image.Image]:
    """Yield the image with only its header read. Pillow decodes lazily, so failures in the block are explained too."""
    with decoding(name := name or name_of(source, "the picture")), ExitStack() as stack:
        if isinstance(source, Image.Image):
            image = source
        elif isinstance(source, np.ndarray):
            image = _from_array(source, name)
        elif isinstance(source, Picture):
            image = _from_array(source.pixels, name)
            if source.mask is not None:
                image.putalpha(Image.fromarray(source.mask))
        else:
            image = _from_file(stack.enter_context(open_file(source, name)), name)
        _check_size(*image.size, name, MAX_JPEG_PIXELS if isinstance(image, JpegImageFile) else MAX_PIXELS)
        if isinstance(image, TiffFile):
            _check_pillows_limit(image)
        yield image


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Whatever goes wrong inside is put down to this file, and Pillow's warnings are hidden."""
    # Threads that overlap in `warnings.catch_warnings` would leave one another's filters behind.
    filters: Any = warnings.filters
    filters.insert(0, _IGNORE_PILLOW)
    try:
        yield
    except GridSearchError:
        raise
    except Image.DecompressionBombError as error:
        limit = min(MAX_PIXELS, 2 * (Image.MAX_IMAGE_PIXELS or MAX_PIXELS))
        raise PictureError(name, f"it is too large, over the limit of {limit / 1e6:g} megapixels") from error
    except UnsupportedError as error:
        raise PictureError(name, str(error)) from error
    except MemoryError as error:
        raise PictureError(name, "there is not enough memory to decode it") from error
    except FileNotFoundError as error:
        raise PictureError(name, "the file does not exist") from error
    except Exception as error:
        # Each decoder has its own idea of what to raise for bad data.
        system_cause = error.strerror if isinstance(error, OSError) else None
        cause = "this variant of its format cannot be read" if _UNSUPPORTED.search(str(error)) else _DAMAGED
        raise PictureError(name, system_cause.lower() if system_cause else f"{cause} ({error})") from error
    finally:
        with suppress(ValueError):  # the host has reset its filters
            filters.remove(_IGNORE_PILLOW)


def _check_size(width: int, height: int, name: str, limit: int = MAX_PIXELS) -> None:
    if width * height == 0:
        raise PictureError(name, "it has no pixels")
    if width * height > limit:
        raise PictureError(name, f"it is too large, {width} x {height}; the limit is {limit / 1e6:g} megapixels")


def _check_pillows_limit(image: Image.Image) -> None:
    """As `Image.open` does."""
    if Image.MAX_IMAGE_PIXELS and image.width * image.height > 2 * Image.MAX_IMAGE_PIXELS:
        raise Image.DecompressionBombError


def open_file(source: object, name: str) -> IO[bytes]:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, Stored):
        raise PictureError(name, "only a search of its index can read `Stored`; give `index.preview(id)` instead")
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        raise PictureError(name, f"expected a path, bytes, an array, a PIL image or a Picture, not {kind}")
    if "\0" in os.fspath(source):
        raise FileNotFoundError
    mode = Path(source).stat().st_mode
    if not stat.S_ISREG(mode):
        # Opening a pipe would wait for ever.
        raise PictureError(name, "it is a folder" if stat.S_ISDIR(mode) else "it is not a regular file")
    return Path(source).open("rb")


def _from_file(file: IO[bytes], name: str) -> Image.Image:
    length = file.seek(0, os.SEEK_END)
    if length == 0:
        raise PictureError(name, "the file is empty")
    if length > MAX_FILE_BYTES:
        raise PictureError(name, f"the file is too large, over the limit of {MAX_FILE_BYTES / 1e6:g} MB")
    file.seek(0)
    head = file.read(4096)
    file.seek(0)
    if head.startswith(PACKET_SIGNATURE):
        raise PictureError(name, "it is a packet, which holds no pixels and can only be searched for in its index")
    if head[4:8] == b"ftyp" and head[8:12] in _HEIC_BRANDS and b"avif" not in head[:64]:
        return _from_heic(file, name)
    try:
        return open_image(file)
    except Image.DecompressionBombError:
        # A program that has lowered Pillow's limit means it.
        if not head.startswith(b"\xff\xd8") or 2 * (Image.MAX_IMAGE_PIXELS or 0) < MAX_PIXELS:
            raise
        file.seek(0)
        return JpegImageFile(file)
    except UnidentifiedImageError:
        if head.startswith(b"\xff\xd8\xff"):
            file.seek(0)
            return JpegImageFile(file)  # it raises the cause, which `Image.open` hides
        if _SIGNATURE.match(head):
            raise PictureError(name, _DAMAGED) from None
        raise UnknownFormatError(name, f"it is not a picture in a known format ({_FORMAT_NAMES})") from None


def open_image(file: IO[bytes]) -> Image.Image:
    """As Pillow's `Image.open`, for a source. It also opens the TIFF pages that only the engine can decode."""
    file.seek(0)
    head = file.read(32)
    file.seek(0)
    if RAW_SIGNATURE.match(head):
        raise UnsupportedError(CAMERA_RAW)
    if head.startswith(b"MM\0+"):
        raise UnsupportedError("it is a big-endian BigTIFF, which is not supported; save it as little-endian")
    if head.startswith((b"II*\0", b"II+\0", b"MM\0*")):
        return TiffFile(file)
    if head.startswith(b"\x89PNG"):
        _check_pillows_limit(image := PngFile(file))
        return image
    return Image.open(file, formats=_FORMATS)


def _from_heic(file: IO[bytes], name: str) -> Image.Image:
    try:
        plugin = importlib.import_module("pillow_heif")
    except ImportError:
        raise PictureError(name, "HEIC needs its Pillow plugin; run `pip install pillow-heif`") from None
    # Registering the plugin would change what Pillow does for the whole program.
    image: Image.Image = plugin.HeifImageFile(file)
    return image


def _from_array(array: NDArray[Any], name: str) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 and array.shape[2:] not in ((3,), (4,)):
        raise PictureError(name, f"an array must be height x width, with 1, 3 or 4 channels last, not {array.shape}")
    _check_size(array.shape[1], array.shape[0], name)
    if array.dtype.kind in "bf":
        # The slack is for rounding in the caller's arithmetic. NaN fails both comparisons.
        if not (array.min() >= -0.001 and array.max() <= 1.001):
            raise PictureError(name, f"a float array must run from 0 to 1, not {array.min():g} to {array.max():g}")
        array = Tones((0, 1)).to_bytes(array)
    elif array.dtype.name == "uint16":
        return from_samples(np.atleast_3d(array))
    elif array.dtype != np.uint8:
        raise PictureError(name, f"an array must be uint8, uint16, bool or float, not {array.dtype}")
    return Image.fromarray(array)
