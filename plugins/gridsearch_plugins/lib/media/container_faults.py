"""Following a container from each piece to the next, because FFmpeg passes over what is broken without a sign."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from .containers import ASF_PROPERTIES, Container, matroska_element

_CLUSTER, _SEGMENT = 0x1F43B675, 0x18538067
_TS_PACKETS_AT_ONCE, _TS_PACKETS_AT_END = 50_000, 5000
# The bytes in a packet with no padding: plain, with flags, and with a reading of the clock.
_FULL_PAYLOADS = 184, 182, 176
# A Video CD pads its sound with 20 zeros, and has empty sectors.
_VCD_PADDING, _VCD_SECTOR = 20, 2324


def first_fault(container: Container) -> int | None:
    """Where the last sound piece starts, if what follows it is no piece or it is cut off."""
    return _WALKS[container.kind](container) if container.kind in _WALKS else None


def _matroska(container: Container) -> int | None:
    at, last, end = 0, 0, container.stated_length or container.length
    while at < end:
        if not (element := matroska_element(container.read(at, 12))):
            return last
        tag, start, size = element
        last, at = at, at + start + (0 if tag in (_SEGMENT, _CLUSTER) else size)
    return last if at > end else None


def _avi(container: Container) -> int | None:
    at, last, end = 0, 0, container.stated_length or container.length
    while at < end:
        if not re.match(rb"(?s)[ -~]{4}....", chunk := container.read(at, 12)):
            return last
        size = int.from_bytes(chunk[4:8], "little")
        is_open = chunk[:4] == b"RIFF" or (chunk[:4] == b"LIST" and chunk[8:] in (b"movi", b"rec "))
        last, at = at, at + (12 if is_open else 8 + size + size % 2)
        if chunk[:4] == b"idx1" and container.read(at, 4) != b"RIFF":
            return None  # the index follows the last frame, and some cameras pad behind it
    return last if at > end + 1 else None


def _flv(container: Container) -> int | None:
    last, at = 0, int.from_bytes(container.read(5, 4)) + 4
    while at < container.length:
        if (tag := container.read(at, 4))[0] not in (8, 9, 18):
            return last
        last, at = at, at + 15 + int.from_bytes(tag[1:])
    return last if at > container.length + 4 else None


def _asf(container: Container) -> int | None:
    size = int.from_bytes(container.head.partition(ASF_PROPERTIES)[2][76:80], "little")
    data = int.from_bytes(container.head[16:24], "little")
    end = min(container.length, data + int.from_bytes(container.read(data + 16, 8), "little"))
    starts = range(data + 50, end, size) if size else ()
    return next((at - size for at in starts if not any(container.read(at, 8))), None)


def _program_stream(container: Container) -> int | None:
    at = last = 0
    while at < container.length:
        head = container.read(at, 14).ljust(14, b"\xff")
        if head.startswith(b"\0\0\1\xba"):
            last, at = at, at + (14 + head[13] % 8 if head[4] >> 6 == 1 else 12)
        elif head.startswith(b"\0\0\1\xb9"):
            if container.read(at + 4, 3) != b"\0\0\1":
                return None
            at += 4
        elif head.startswith(b"\0\0\1") and head[3] > 0xBA:
            last, at = at, at + 6 + int.from_bytes(head[4:6])
        elif skip := next((n for n in (_VCD_SECTOR, _VCD_PADDING) if _is_padding(container, at, n)), 0):
            at += skip
        else:
            return last if any(rest := container.read(at, _VCD_SECTOR)) or len(rest) == _VCD_SECTOR else None
    return last if at > container.length else None


def _is_padding(container: Container, at: int, count: int) -> bool:
    return container.read(at, count) == bytes(count) and (at + count) % _VCD_SECTOR == 0


def _transport_stream(container: Container) -> int | None:
    size = 188 if container.kind == "ts" else 192
    for start in range(0, container.length, size * _TS_PACKETS_AT_ONCE):
        data = container.read(start, size * _TS_PACKETS_AT_ONCE)
        rows = np.frombuffer(data, np.uint8, len(data) // size * size).reshape(-1, size)
        sync, high, low, flags = rows[:, size - 188 : size - 184].T.astype(int)
        is_bad = (sync != 0x47) | (high >= 0x80)
        # Each stream counts its packets. Where two recordings are joined the count starts again, but so does a frame.
        stream = (high & 0x1F) << 8 | low
        counted = np.flatnonzero((flags & 0x10 > 0) & (stream != 0x1FFF))
        counted = counted[np.argsort(stream[counted], kind="stable")]
        jumps = counted[1:][(np.diff(stream[counted]) == 0) & (np.diff(flags[counted]) % 16 > 1)]
        is_bad[jumps[high[jumps] & 0x40 == 0]] = True
        if is_bad.any() or len(data) % size:
            return start + size * int(np.append(is_bad, True).argmax())
    is_cut = any(len(unit) < 6 + int.from_bytes(unit[4:6]) for unit, _ in _last_payloads(container))
    return container.length if is_cut else None


def _last_payloads(container: Container) -> Iterator[tuple[bytes, bool]]:
    """For each stream of a transport stream: its last frame or piece of sound, and whether padding ends it."""
    size = 188 if container.kind == "ts" else 192
    first = max(0, container.length // size - _TS_PACKETS_AT_END) * size
    data = container.read(first, size * _TS_PACKETS_AT_END)
    units: dict[int, list[bytes]] = {}
    for at in range(size - 188, len(data) - 187, size):
        stream, packet = int.from_bytes(data[at + 1 : at + 3]) & 0x1FFF, data[at : at + 188]
        if packet[1] & 0x40:
            units[stream] = []
        if stream in units and packet[3] & 0x10:
            units[stream].append(packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:])
    for pieces in units.values():
        if (unit := b"".join(pieces)).startswith(b"\0\0\1"):
            yield unit, len(pieces[-1]) not in _FULL_PAYLOADS


def may_end_inside_a_frame(container: Container) -> bool:
    """A transport stream need not state a frame's length. It pads the last packet, unless the frame fills that."""
    units = _last_payloads(container) if container.kind in ("ts", "m2ts") else ()
    return any(unit[4:6] == b"\0\0" and not is_padded for unit, is_padded in units)


_WALKS: dict[str, Callable[[Container], int | None]] = {
    "matroska": _matroska,
    "avi": _avi,
    "flv": _flv,
    "asf": _asf,
    "mpeg": _program_stream,
    "ts": _transport_stream,
    "m2ts": _transport_stream,
}
