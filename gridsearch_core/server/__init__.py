"""An index over HTTP, with a page to search it from. Needs the `server` extra."""

from .app import create_app
from .limits import Limits

__all__ = ["Limits", "create_app"]
