"""Building an index on a Dask cluster. It needs the extra `cluster`."""

from .connection import ClusterError, connect

__all__ = ["ClusterError", "connect"]
