"""The routes below /api. They are plain functions, which FastAPI runs on threads."""

from . import browsing, entrance, searching, sharding, writing

ROUTERS = (entrance.router, browsing.router, searching.router, sharding.router, writing.router)
