"""Videos for tests. Lossless ones are made of the toy pipeline's words, so that a test can read them back."""

import struct

import cv2
import numpy as np

RATE = 10


def write_video(path, frames, codec="FFV1"):
    """The frames are RGB, and the suffix chooses the container. Returns the resolved path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), RATE, frames[0].shape[1::-1])
    assert writer.isOpened()
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    return str(path.resolve())


def slides(*words, seconds=0.5):
    """Each shows one word, as a block of four by four features."""
    frames = np.zeros((len(words), 64, 96, 3), np.uint8)
    frames[:, 8:12, 8:12, 0] = np.reshape(words, (-1, 1, 1))
    return frames.repeat(round(seconds * RATE), axis=0)


def drifting(count, shape=(96, 128)):
    backdrop = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8), shape[::-1])
    return [np.roll(backdrop, 3 * number, axis=1) for number in range(count)]


def zero(path, start, end):
    """Between two shares of the file's length."""
    data = bytearray(path.read_bytes())
    start, end = round(start * len(data)), round(end * len(data))
    data[start:end] = bytes(end - start)
    path.write_bytes(data)


def _patch(path, box, offset, replacement):
    data = bytearray(path.read_bytes())
    start = data.rindex(box) + 4 + offset
    data[start : start + len(replacement)] = replacement
    path.write_bytes(data)


def turn(mp4, quarters, mirrored=False):
    """Marks the video as a phone does, to be shown turned clockwise, and then with left and right swapped."""
    cos, sin = [(1, 0), (0, 1), (-1, 0), (0, -1)][quarters]
    across = -1 << 16 if mirrored else 1 << 16
    _patch(mp4, b"tkhd", 40, struct.pack(">5i", cos * across, sin << 16, 0, -sin * across, cos << 16))


def stretch(mp4, width, height):
    """States the size at which the video is to be shown."""
    _patch(mp4, b"tkhd", 76, struct.pack(">2i", width << 16, height << 16))


def retime(mp4, tenths):
    """Gives each frame its own length, in tenths of a second."""
    data = bytearray(mp4.read_bytes())
    start = data.rindex(b"stts") - 4
    size, _, _, _, _, tick = struct.unpack_from(">I4s4I", data, start)
    table = struct.pack(">2I", 0, len(tenths)) + b"".join(struct.pack(">2I", 1, tick * n) for n in tenths)
    for parent in (b"moov", b"trak", b"mdia", b"minf", b"stbl"):
        at = data.rindex(parent) - 4
        struct.pack_into(">I", data, at, struct.unpack_from(">I", data, at)[0] + 8 + len(table) - size)
    data[start : start + size] = struct.pack(">I4s", 8 + len(table), b"stts") + table
    # The edit list would trim the video to its old length.
    mp4.write_bytes(data.replace(b"edts", b"free"))
