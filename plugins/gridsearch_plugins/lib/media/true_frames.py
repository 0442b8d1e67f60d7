"""The frames that OpenCV would get wrong, decoded from their packets.

It scales every frame to the size of the first. And it clips the highlights of HDR, after seconds spent on a table of
colours. A decoder that starts at the right key frame, and is not told of the colours, does neither.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import chain, dropwhile

import cv2

from gridsearch_core.plugin import Array, PictureError

from .capture import Capture, earlier_and_earlier
from .containers import Container
from .packets import CODECS, Packet, decoder, packets
from .wide_colour import PREFERS_HLG, Colours, for_a_screen, in_hlg, without_colours

_WORTH_SEEKING = 20.0
# In seconds. Some containers give only some packets a time, and FFmpeg works out the others.
_SLACK = 0.1


def _plain(packet: Packet) -> Packet:
    data = packet.data.replace(packet.header, without_colours(packet.header)[0]) if packet.header else packet.data
    return packet._replace(data=PREFERS_HLG.sub(b"\\1\1", data))


class TrueFrames:
    """Follows a capture forwards. A *section* is a run of packets whose key frames have the same header."""

    def __init__(self, container: Container, followed: Capture) -> None:
        self._container, self._usual = container, (followed.size, followed.stretch)
        self._codec = CODECS.get(followed.codec)
        self._scouting, self._decoding = ExitStack(), ExitStack()
        self._section: Capture | None = None
        self._header, self._offset = b"", 0.0
        self._keys = (one for one in self._packets_from(0, self._scouting) if one.header) if self._codec else iter(())
        self._first = self._key = self._next = next(self._keys, None)

    def close(self) -> None:
        self._decoding.close()
        self._scouting.close()

    def _packets_from(self, time: float, stack: ExitStack) -> Iterator[Packet]:
        """From a header that is no later than `time`."""
        for near in earlier_and_earlier(time):
            stack.close()
            run = stack.enter_context(closing(packets(self._container, self._container.length, near)))
            if (key := next((one for one in run if one.header), None)) and (key.time <= time or not near):
                return chain([key], run)
        return iter(())

    def _key_for(self, time: float) -> Packet | None:
        if self._next and time - self._next.time > _WORTH_SEEKING:
            self._keys = (one for one in self._packets_from(time, self._scouting) if one.header)
        while self._next and self._next.time <= time:
            self._key, self._next = self._next, next(self._keys, None)
        return self._key

    def at(self, time: float) -> tuple[Array, float] | None:
        """RGB, and the stretch of its pixels. None where the followed capture is right."""
        if not ((key := self._key_for(time)) and self._first and self._codec):
            return None
        colours = without_colours(key.header)[1] or Colours(*self._container.colours)
        colours = in_hlg(colours) if PREFERS_HLG.search(key.data) else colours
        is_first = key.header == self._first.header
        if is_first and not colours.are_wide:
            return None
        if not self._section or key.header != self._header or key.time > self._offset + self._section.time + 1:
            run = dropwhile(lambda one: one[:2] != key[:2], self._packets_from(key.time, self._decoding))
            self._section = decoder(self._codec, map(_plain, run), self._container.name)
            self._decoding.callback(self._section.close)
            self._section.advance()
            self._header, self._offset = key.header, key.time - self._section.time
        stretch = self._usual[1] if is_first else self._section.stretch
        if (self._section.size, stretch) == self._usual and not colours.are_wide:
            return None
        rgb = cv2.cvtColor(self._decoded(self._section, time), cv2.COLOR_BGR2RGB)
        return for_a_screen(rgb, colours) if colours.are_wide else rgb, stretch

    def _decoded(self, section: Capture, time: float) -> Array:
        def lead() -> float:
            return round(self._offset + section.time - time, 3)

        while lead() < 0 and section.advance():
            pass
        if abs(lead()) > _SLACK or (pixels := section.content()) is None:
            cure = "convert it with `ffmpeg -i OLD NEW.mkv`"
            raise PictureError(self._container.name, f"its frame at {time:.1f} s cannot be read as it is shown; {cure}")
        return pixels
