"""How a result shows itself in a notebook."""

from collections.abc import Callable
from typing import ClassVar

_MOST_TEXT = 20_000


class Drawn:
    _draw: ClassVar[Callable[[object], str]]
    """Drawing is a front end's work, which no result may import, so the package hands it in."""

    def _repr_html_(self) -> str:
        return Drawn._draw(self)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        """A notebook saves the text beside the drawing, so a long one is cut."""
        return {"text/plain": f"{text[:_MOST_TEXT]} ..."} if len(text := repr(self)) > _MOST_TEXT else {}
