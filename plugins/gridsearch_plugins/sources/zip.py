"""ZIP archives."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gridsearch_core.plugin import Part, PictureError, Reading, Source

_ENCRYPTED, _NAMED_IN_UTF_8 = 0x1, 0x800


class Zip(Source):
    """Every member that is a picture, or holds some."""

    suffixes = frozenset({".zip", ".cbz"})
    unit = "member"

    def accepts(self, file: Path, head: bytes) -> bool:
        return head.startswith((b"PK\x03\x04", b"PK\x05\x06")) or super().accepts(file, head)

    def parts(self, file: Path, reading: Reading) -> Iterator[Part]:
        with zipfile.ZipFile(file) as archive:
            # Of two members of one name, the later one is an update of the earlier.
            members = {f"member={_name(info)}": info for info in archive.infolist() if not info.filename.endswith("/")}
            reading.charge(len(members), sum(info.file_size for info in members.values()))
            for number, (place, info) in enumerate(members.items()):
                if not reading.wants(place):
                    continue
                reading.progress(number, len(members))
                try:
                    if info.flag_bits & _ENCRYPTED:
                        raise PictureError(place, "it is encrypted")
                    member = archive.open(info)
                except (PictureError, zipfile.BadZipFile, NotImplementedError) as error:
                    reason = error.reason if isinstance(error, PictureError) else f"it cannot be unpacked ({error})"
                    yield Part(place, PictureError(place, reason))
                else:
                    with member:
                        yield Part(place, member)


def _name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _NAMED_IN_UTF_8:
        # macOS and `zip` write UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    # PowerShell writes backslashes.
    return name.replace("\\", "/").removeprefix("./")
