"""When a picture was taken, by what its camera wrote into it."""

import re
from contextlib import suppress
from datetime import datetime

from PIL import ExifTags, Image

_TIME = re.compile(r"(\d{4})[-:/](\d\d)[-:/](\d\d)[ T](\d\d:\d\d(?::\d\d)?)", re.ASCII)


def taken_at(image: Image.Image) -> datetime | None:
    """The tag `DateTime` is passed over, for it tells when the file was last edited."""
    # Damaged metadata is common, and Pillow raises all sorts of things for it. A clock that was never set writes zeros.
    with suppress(Exception):
        tags = {**(exif := image.getexif()), **exif.get_ifd(ExifTags.IFD.Exif)}
        if parts := _TIME.match(tags.get(ExifTags.Base.DateTimeOriginal, "")):
            taken = datetime.fromisoformat("{}-{}-{}T{}".format(*parts.groups()))
            with suppress(ValueError):
                zone = str(tags.get(ExifTags.Base.OffsetTimeOriginal, "")).strip("\0 ")
                return taken.replace(tzinfo=datetime.strptime(zone, "%z").tzinfo)
            return taken
    return None
