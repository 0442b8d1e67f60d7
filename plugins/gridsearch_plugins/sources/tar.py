"""tar archives, plain or compressed."""

import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

from gridsearch_core.plugin import Part, PictureError, Reading, Source


class Tar(Source):
    """Every regular member that is a picture, or holds some. Links are not followed."""

    suffixes = frozenset({".tar", ".tgz", ".tbz2", ".txz", ".cbt", ".tar.gz", ".tar.bz2", ".tar.xz"})
    unit = "byte"

    def accepts(self, file: Path, head: bytes) -> bool:
        return head[257:262] == b"ustar" or super().accepts(file, head)

    def parts(self, file: Path, reading: Reading) -> Iterator[Part]:
        with file.open("rb") as opened, tarfile.open(fileobj=opened) as archive:
            for info in archive:
                reading.charge(1, info.size)
                if reading.wants(place := f"member={info.name.removeprefix('./')}") and info.isfile():
                    reading.progress(opened.tell(), file.stat().st_size)
                    yield Part(place, cast(IO[bytes], archive.extractfile(info)))
            # The library takes a header that is cut off or damaged for the end, where a whole archive has zeros.
            content: Any = archive.fileobj
            content.seek(archive.offset)
            if content.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise PictureError("", "the archive is cut off or damaged")
