"""Building an index on a Dask cluster. It needs the extra `cluster`."""

from .connecting import ClusterError, connect

__all__ = ["ClusterError", "connect"]
