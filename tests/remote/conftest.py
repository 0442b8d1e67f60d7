from server.conftest import serve  # noqa: F401
