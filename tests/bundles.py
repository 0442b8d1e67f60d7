"""Files of given pixels, for tests."""

import io

from PIL import Image


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def tiff(pages):
    first, *others = map(Image.fromarray, pages)
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=others, compression="tiff_lzw")
    return file.getvalue()


def write(path, content):
    """Returns the resolved path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return str(path.resolve())
