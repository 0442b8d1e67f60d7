"""What the bytes of a video's container say before anything is decoded: its kind, its length, and how to show it."""

import os
import re
import struct
import threading
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import IO

from gridsearch_core.plugin import PictureError

DAMAGED = "the video is cut off or damaged"

# FFmpeg goes by content, and would follow a playlist to other files and hosts. It also looks behind an ID3 tag.
SIGNATURES = re.compile(
    rb"(?P<mp4>\0...(ftyp(?!avi[fs]|crx |hei.|hev.|m[is]f1)|moov|mdat|wide|free|skip))|(?P<matroska>\x1aE\xdf\xa3)"
    rb"|(?P<avi>RIFF....AVI )|(?P<asf>0&\xb2u\x8ef\xcf\x11)|(?P<flv>FLV\x01)"
    rb"|(?P<mpeg>\0\0\x01\xba)|(?P<ts>(G.{187}){3})|(?P<m2ts>(?!ID3)(....G.{187}){3})",
    re.DOTALL,
)
_NAMES = "MP4, MOV, MKV, WebM, AVI, WMV, FLV or MPEG"
_MATROSKA_SEGMENT = b"\x18S\x80g"
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_PAGE = 4096
_TRACKS, _TRACK, _VIDEO, _COLOUR, _PROJECTION = 0x1654AE6B, 0xAE, 0xE0, 0x55B0, 0x7670
_PRIMARIES, _TRANSFER, _YAW = 0x55BB, 0x55BA, 0x7673
_MOST_HEADER = 1 << 16
_MP4_EPOCH = datetime(1904, 1, 1, tzinfo=UTC)
# From 1971 to 2200. A clock that was never set gives 1904 or 1970.
_LIKELY_SECONDS = range(67 * 365 * 86_400 + 17 * 86_400, 296 * 365 * 86_400)


def matroska_element(data: bytes) -> tuple[int, int, int] | None:
    """The tag of the element that starts here, where its content starts, and its size."""
    # The leading zeros of a number count its further bytes.
    if not data or (width := 9 - data[0].bit_length()) > 4 or len(data) <= width or not data[width]:
        return None
    start = width + 9 - data[width].bit_length()
    return int.from_bytes(data[:width]), start, int.from_bytes(data[width:start]) & ((1 << 7 * (start - width)) - 1)


class Container:
    """Raises PictureError unless the open file is a container of a known kind, and as long as it states."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._lock, self.name = file, threading.Lock(), name
        self.length = self._end_of_frames = file.seek(0, os.SEEK_END)
        self.head = head = self.read(0, _PAGE)
        if not (signature := SIGNATURES.match(head)):
            raise PictureError(name, f"it is not a video in a known format ({_NAMES})" if head else "the file is empty")
        self.kind = str(signature.lastgroup)
        self.stated_length = self._stated_length(self.kind, head)
        if self.stated_length > self.length:
            raise PictureError(name, DAMAGED)
        self.is_mirrored = False
        """Then the frames are flipped upside down before they are turned."""
        self.colours = 1, 1
        """The primaries and the transfer, numbered as in ITU-T H.273."""
        self.trimmed = 0.0
        """The seconds of stored frames that an MP4 file's edit list leaves out at the start."""
        self.without_colours: dict[int, int] = {}
        self.without_edits: dict[int, int] = {}
        """Both give the bytes to change, by their position, for FFmpeg to overlook something."""
        if self.kind == "mp4":
            self._read_mp4_track()
        elif self.kind == "matroska":
            self._read_matroska_track()
        ends = self.length, self._end_of_frames
        self.ends_in_zeros = not all(any(self.read(max(0, end - _PAGE), _PAGE)) for end in ends)
        """As a download does that reserved its space and never finished."""

    def read(self, start: int, count: int) -> bytes:
        if start >= self.length:
            return b""
        with self._lock:
            self._file.seek(start)
            return self._file.read(count)

    def created(self) -> datetime | None:
        """When an MP4 or MOV file says that it was recorded."""
        header = self._content((0, self.length), b"moov", b"mvhd") if self.kind == "mp4" else b""
        seconds = int.from_bytes(header[4:12] if header[:1] == b"\1" else header[4:8])
        return _MP4_EPOCH + timedelta(seconds=seconds) if seconds in _LIKELY_SECONDS else None

    def _boxes(self, start: int, end: int, *path: bytes) -> Iterator[tuple[int, int]]:
        """Where the content of each MP4 box with this path starts and ends."""
        while start + 8 <= end:
            box = self.read(start, 16)
            skip, size = (16, int.from_bytes(box[8:])) if box[:4] == b"\0\0\0\1" else (8, int.from_bytes(box[:4]))
            if size < skip:
                return
            if box[4:8] == path[0]:
                content = start + skip, min(end, start + size)
                yield from self._boxes(*content, *path[1:]) if path[1:] else [content]
            start += size

    def _content(self, within: tuple[int, int], *path: bytes) -> bytes:
        start, end = next(self._boxes(*within, *path), (0, 0))
        return self.read(start, min(end - start, _MOST_HEADER))

    def _read_mp4_track(self) -> None:
        def mirrors(matrix: bytes) -> bool:
            a, b, _, c, d = struct.unpack(">5i", matrix[:20].ljust(20, b"\0"))
            return bool(a * d < b * c)

        whole, content = (0, self.length), self._content
        self._end_of_frames = max((end for _, end in self._boxes(*whole, b"mdat")), default=self.length)
        for track in self._boxes(*whole, b"moov", b"trak"):
            if content(track, b"mdia", b"hdlr")[8:12] == b"vide":
                self.is_mirrored = mirrors(content(track, b"tkhd")[-44:]) != mirrors(
                    content(whole, b"moov", b"mvhd")[-64:]
                )
                description = content(track, *(path := (b"mdia", b"minf", b"stbl", b"stsd")))
                if stated := re.search(rb"(?s)colrncl[xc](..)(..)", description):
                    self.colours = int.from_bytes(stated[1]), int.from_bytes(stated[2])
                    start = next(self._boxes(*track, *path))[0]
                    self.without_colours = {start + stated.end(number) - 1: 1 for number in (1, 2)}
                self._read_edits(track)
                return

    def _read_edits(self, track: tuple[int, int]) -> None:
        edits, media = self._content(track, b"edts", b"elst"), self._content(track, b"mdia", b"mdhd")
        lengths, delays = (self._content(track, b"mdia", b"minf", b"stbl", box) for box in (b"stts", b"ctts"))
        width = 8 if edits[:1] == b"\1" else 4
        starts = [
            int.from_bytes(edits[at : at + width], signed=True) for at in range(8 + width, len(edits), 2 * width + 4)
        ]
        shown = [start for start in starts if start >= 0]
        per_second = int.from_bytes(media[20:24] if media[:1] == b"\1" else media[12:16])
        if shown and per_second and any(lengths[4:8]):
            self.trimmed = max(0, shown[0] - int.from_bytes(delays[12:16], signed=True)) / per_second
            if self.trimmed and len(shown) == 1:
                self.without_edits = {next(self._boxes(*track, b"edts"))[0] - 1: ord("_")}  # a box of no known name

    def _read_matroska_track(self) -> None:
        data, at = self.read(0, _MOST_HEADER), 0
        values: dict[int, bytes] = {}
        while element := matroska_element(data[at : at + 12]):
            tag, start, size = element
            if tag == _TRACK and _VIDEO in values:
                break
            values[tag] = data[at + start : at + start + min(size, 8)]
            if tag in (_PRIMARIES, _TRANSFER):
                self.without_colours[at + start + size - 1] = 1
            is_open = tag in (int.from_bytes(_MATROSKA_SEGMENT), _TRACKS, _TRACK, _VIDEO, _COLOUR, _PROJECTION)
            at += start + (0 if is_open else size)
        self.colours = int.from_bytes(values.get(_PRIMARIES, b"\1")), int.from_bytes(values.get(_TRANSFER, b"\1"))
        self.is_mirrored = values.get(_YAW) in [struct.pack(form, yaw) for form in (">f", ">d") for yaw in (180, -180)]

    def _stated_length(self, kind: str, head: bytes) -> float:
        """0 for a stream that was written without knowing its length."""
        end = 0
        if kind == "mp4":
            # Boxes follow one another. Some phones append data that is no box.
            while end < self.length and re.match(rb"(?s)....[a-z]{4}", box := self.read(end, 16)):
                size = int.from_bytes(box[:4])
                size = int.from_bytes(box[8:]) if size == 1 else size
                if size < 8 or (end + size > self.length and box[4:8] not in (b"mdat", b"moov", b"moof")):
                    break
                end += size
        elif kind == "avi":
            while (chunk := self.read(end, 8)).startswith(b"RIFF") and chunk[4:] != b"\xff" * 4:
                end += 8 + int.from_bytes(chunk[4:], "little")
        elif kind == "matroska" and (after := head.partition(_MATROSKA_SEGMENT)[2]):
            # The leading zeros of a size count its further bytes. All ones means unknown.
            width = 9 - after[0].bit_length()
            size = int.from_bytes(after[:width]) & (unknown := (1 << 7 * width) - 1)
            end = 0 if size == unknown else len(head) - len(after) + width + size
        elif kind == "asf":
            end = int.from_bytes(head.partition(ASF_PROPERTIES)[2][24:32], "little")
        elif kind == "flv" and (stated := re.search(rb"(?s)\x08filesize\0(.{8})", head)):
            return float(struct.unpack(">d", stated[1])[0])
        return end
