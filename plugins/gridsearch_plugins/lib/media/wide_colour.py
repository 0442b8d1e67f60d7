"""HDR and wide-gamut frames as an ordinary screen shows them. Colours go by their numbers in ITU-T H.273."""

import re
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from gridsearch_core.plugin import Array

_BT709, _BT2020, _P3, _PQ, _HLG = 1, 9, 12, 16, 18
_TO_BT709 = {
    _BT2020: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    _P3: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
_GAMMA = 2.4
# The light of white paper in an HDR picture, in cd/m2.
_WHITE = 203
_LEVELS = 65535


class Colours(NamedTuple):
    primaries: int = _BT709
    transfer: int = _BT709

    @property
    def are_wide(self) -> bool:
        return self.primaries in _TO_BT709 or self.transfer in (_PQ, _HLG)


def _any_byte(*numbers: int) -> str:
    return "|".join(f"{number:08b}" for number in numbers)


# H.264, HEVC and AV1 all state a set flag, the primaries, the transfer and the matrix, at any bit of their header.
# ProRes has no flag, and states them after 18 bytes.
_DESCRIPTION = re.compile(
    f"(?:1|(?<=^.{{144}}))(?=(?:{_BT2020:08b}.{{8}}{_BT2020:08b}|{_P3:08b}.{{8}}(?:{_any_byte(1, 5, 6)})))"
    f"(.{{8}})({_any_byte(1, 13, 14, 15, _PQ, _HLG)})"
)
# Broadcasts state an ordinary transfer in the header, and HLG in a message of its own.
PREFERS_HLG = re.compile(rb"(\0\0\x01(?:\x4e\x01|\x06)\x93\x01)\x12")


def without_colours(header: bytes) -> tuple[bytes, Colours | None]:
    """The header as it would be for ordinary colours, and the wide ones that it states."""
    bits = "".join(f"{byte:08b}" for byte in header)
    if not (found := _DESCRIPTION.search(bits)):
        return header, None
    plain = bits[: found.start(1)] + f"{_BT709:08b}" * 2 + bits[found.end(2) :]
    return int(plain, 2).to_bytes(len(header)), Colours(int(found[1], 2), int(found[2], 2))


def in_hlg(colours: Colours) -> Colours:
    return colours._replace(transfer=_HLG)


@cache
def _curves(transfer: int) -> tuple[Array, Array]:
    """From a stored level to light, as a share of the most; and from the square root of that to a level to show."""
    signal = np.arange(256) / 255
    if transfer == _HLG:  # BT.2100, on a screen of 1000 cd/m2
        high = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light, peak = np.where(signal <= 0.5, signal**2 / 3, high) ** 1.2, 1000 / _WHITE
    elif transfer == _PQ:
        root = signal ** (1 / 78.84375)
        light, peak = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** 6.277395, 10_000 / _WHITE
    else:
        light, peak = signal**_GAMMA, 1
    # Reinhard's curve leaves shadows as they are and takes the peak to 1. With a peak of 1 it changes nothing.
    level = peak * np.linspace(0, 1, _LEVELS + 1) ** 2
    shown = (level * (1 + level / peak**2) / (1 + level)) ** (1 / _GAMMA)
    return light.astype(np.float32), np.rint(255 * shown).astype(np.uint8)


def for_a_screen(rgb: Array, colours: Colours) -> Array:
    to_light, to_shown = _curves(colours.transfer)
    light = cv2.transform(cv2.LUT(rgb, to_light), np.array(_TO_BT709.get(colours.primaries, np.eye(3))))
    return np.asarray(to_shown.take((np.sqrt(light.clip(0, 1)) * _LEVELS).astype(np.uint16)))
