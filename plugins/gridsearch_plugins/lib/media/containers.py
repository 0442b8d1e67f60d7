"""What the bytes of a video's container say before anything is decoded: its kind, and how long it should be."""

import os
import re
import struct

from gridsearch_core.plugin import PictureError

DAMAGED = "the video is cut off or damaged"

# FFmpeg goes by content, and would follow a playlist to other files and hosts. It also looks behind an ID3 tag.
SIGNATURES = re.compile(
    rb"(?P<mp4>\0...(ftyp(?!avi[fs]|hei.|hev.|m[is]f1)|moov|mdat|wide|free|skip))|(?P<matroska>\x1aE\xdf\xa3)"
    rb"|(?P<avi>RIFF....AVI )|(?P<asf>0&\xb2u\x8ef\xcf\x11)|(?P<flv>FLV\x01)"
    rb"|(?P<mpeg>\0\0\x01\xba|(G.{187}){3}|(?!ID3)(....G.{187}){3})",
    re.DOTALL,
)
_NAMES = "MP4, MOV, MKV, WebM, AVI, WMV, FLV or MPEG"
_MATROSKA_SEGMENT = b"\x18S\x80g"
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_PAGE = 4096


class Container:
    """Raises PictureError unless the open file is a whole container of a known kind."""

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor = descriptor
        self._length = length = os.fstat(descriptor).st_size
        head = self._read(0, _PAGE)
        if not (signature := SIGNATURES.match(head)):
            raise PictureError(name, f"it is not a video in a known format ({_NAMES})" if head else "the file is empty")
        if self._stated_length(signature.lastgroup, head) > length:
            raise PictureError(name, DAMAGED)
        self.ends_in_zeros = not any(self._read(max(0, length - _PAGE), _PAGE))
        """As a download does that reserved its space and never finished."""

    def _read(self, start: int, count: int) -> bytes:
        return os.pread(self._descriptor, count, start)

    def _stated_length(self, kind: str | None, head: bytes) -> float:
        """0 for a stream that was written without knowing its length."""
        end = 0
        if kind == "mp4":
            # Boxes follow one another. Some phones append data that is no box.
            while end < self._length and re.match(rb"(?s)....[a-z]{4}", box := self._read(end, 16)):
                size = int.from_bytes(box[:4])
                size = int.from_bytes(box[8:]) if size == 1 else size
                if size < 8 or (end + size > self._length and box[4:8] not in (b"mdat", b"moov", b"moof")):
                    break
                end += size
        elif kind == "avi":
            while (chunk := self._read(end, 8)).startswith(b"RIFF") and chunk[4:] != b"\xff" * 4:
                end += 8 + int.from_bytes(chunk[4:], "little")
        elif kind == "matroska" and (after := head.partition(_MATROSKA_SEGMENT)[2]):
            # The leading zeros of a size count its further bytes. All ones means unknown.
            width = 9 - after[0].bit_length()
            size = int.from_bytes(after[:width]) & (unknown := (1 << 7 * width) - 1)
            end = 0 if size == unknown else len(head) - len(after) + width + size
        elif kind == "asf":
            end = int.from_bytes(head.partition(_ASF_PROPERTIES)[2][24:32], "little")
        elif kind == "flv" and (stated := re.search(rb"(?s)\x08filesize\0(.{8})", head)):
            return float(struct.unpack(">d", stated[1])[0])
        return end
