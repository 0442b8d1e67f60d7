"""tar archives, plain or compressed."""

import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

from gridsearch_core.plugin import Part, PictureError, Reading, Source


class Tar(Source):
    """Every regular member that is a picture, or holds some. Links are not followed."""

    suffixes = frozenset({".tar", ".tgz", ".tbz2", ".txz", ".cbt", ".tar.gz", ".tar.bz2", ".tar.xz"})
    unit = "member"

    def accepts(self, file: Path, head: bytes) -> bool:
        return head[257:262] == b"ustar" or super().accepts(file, head)

    def parts(self, file: Path, reading: Reading) -> Iterator[Part]:
        try:
            with tarfile.open(file) as archive:
                members = _members(archive, reading)
                for number, (place, info) in enumerate(members):
                    if reading.wants(place) and info.isfile():
                        reading.progress(number, len(members))
                        yield Part(place, cast(IO[bytes], archive.extractfile(info)))
        except (tarfile.ReadError, EOFError):
            raise PictureError("", "the archive is cut off or damaged") from None


def _members(archive: Any, reading: Reading) -> list[tuple[str, tarfile.TarInfo]]:
    """All are listed first, so that an archive is refused before any time goes into its pictures."""
    members = {}
    for info in archive:
        reading.charge(1, info.size)
        # Of two members of one name, the later one is an update of the earlier.
        members[f"member={info.name.removeprefix('./')}"] = info
    # The library takes a header that is cut off or damaged for the end, where a whole archive has zeros.
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    # Each step backwards in a compressed archive unpacks it from its start.
    return sorted(members.items(), key=lambda member: member[1].offset)
