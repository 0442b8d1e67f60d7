"""A video's frames as they are stored, and a way to decode a run of them apart from their container."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import cv2

from .capture import Capture, FileStream, PieceStream
from .containers import Container


class Codec(NamedTuple):
    matroska_name: bytes
    header: bytes
    """A pattern that finds the part of a key frame that states its size and colours."""
    impossible: bytes = bytes(32) + rb"[^\0\x01]"
    """A pattern of more zeros than an encoder writes. Where there are start codes, zeros may only pad before one."""
    variant: bytes = b""


_UNIT = rb".{1,1000}?(?=\0\0[\0\x01])"
_PRORES = b"APCO", b"APCS", b"APCN", b"APCH", b"AP4H", b"AP4X"
_SEQUENCE = rb"\0\0\x01\xb3.{4}"
CODECS = {
    b"H264": Codec(b"V_MPEG4/ISO/AVC", rb"\0\0\x01[\x27\x47\x67]" + _UNIT),
    b"HEVC": Codec(b"V_MPEGH/ISO/HEVC", rb"\0\0\x01\x42\x01" + _UNIT),
    b"FMP4": Codec(b"V_MPEG4/ISO/ASP", rb"\0\0\x01\x20" + _UNIT),
    b"MPG1": Codec(b"V_MPEG1", _SEQUENCE),
    b"MPG2": Codec(b"V_MPEG2", _SEQUENCE),
    b"VP80": Codec(b"V_VP8", rb"\x9d\x01\x2a.{4}", bytes(512)),
    b"VP90": Codec(b"V_VP9", rb"\x49\x83\x42.{5}", bytes(512)),
    b"AV01": Codec(b"V_AV1", rb"^(\x12\0)?\x0a.{16}", bytes(4096)),
    b"MJPG": Codec(b"V_MJPEG", rb"\xff\xc0\0\x11\x08.{4}", rb"^\0{32}"),
    **{tag: Codec(b"V_PRORES", rb"icpf.{21}", rb"^\0{32}", tag.lower()) for tag in _PRORES},
}
# A header comes before the picture, behind at most the encoder's notes.
_HEADER_WITHIN = 8192


class Packet(NamedTuple):
    time: float
    is_key: bool
    data: bytes
    header: bytes
    """Empty unless decoding can start here."""
    failures: int


def packets(container: Container, end: int, near: float = 0) -> Generator[Packet, None, None]:
    """In the order of decoding, from about the time `near` to the byte `end`."""
    # OpenCV times packets from the first that it gets, shown or not. With no edit list, that is the first of the file.
    stream = FileStream(container, end, container.without_edits, container.trimmed)
    with closing(Capture(stream, container.name, raw=True)) as capture:
        codec = CODECS.get(capture.codec)
        if near:
            capture.seek(near)
        while capture.advance():
            data = b"" if (content := capture.content()) is None else content.tobytes()
            is_key = bool(capture.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME))
            header = re.compile(codec.header, re.DOTALL).search(data, 0, _HEADER_WITHIN) if codec and is_key else None
            yield Packet(capture.time, is_key, data, header[0] if header else b"", capture.failures)


def _element(tag: str, *content: bytes) -> bytes:
    return b"".join([bytes.fromhex(tag), b"\1", sum(map(len, content)).to_bytes(7), *content])


def _matroska(codec: Codec, run: Iterable[Packet]) -> Iterator[bytes]:
    track = _element("d7", b"\1"), _element("83", b"\1"), _element("86", codec.matroska_name)
    variant = _element("63a2", codec.variant) if codec.variant else b""
    yield _element("1a45dfa3", _element("4282", b"matroska")) + bytes.fromhex("18538067ff")
    yield _element("1654ae6b", _element("ae", *track, variant))
    origin = None
    for packet in run:
        # Later frames may be shown before the first, and OpenCV takes a time of 0 for none.
        origin = packet.time - 100 if origin is None else origin
        time = _element("e7", max(1, round(1000 * (packet.time - origin))).to_bytes(8))
        yield _element("1f43b675", time, _element("a3", b"\x81\0\0", b"\x80" if packet.is_key else b"\0", packet.data))


def decoder(codec: Codec, run: Iterable[Packet], name: str) -> Capture:
    """It knows only what the packets say, the first of which must have a header."""
    return Capture(PieceStream(_matroska(codec, run)), name)
