from cli.conftest import gridsearch

__all__ = ["gridsearch"]
