"""Seeded pictures of invented logos in cluttered scenes, with their true boxes. The demo and the tests use them."""

from .collection import Collection, write_collection
from .logos import LOGO_NAMES, draw_logo
from .scenes import Scene, draw_scene

__all__ = ["LOGO_NAMES", "Collection", "Scene", "draw_logo", "draw_scene", "write_collection"]
