"""Reaching a cluster, or starting one that only this process can use."""

import logging
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar

import dask
from distributed import Client, LocalCluster, Nanny
from distributed.deploy.cluster import Cluster
from distributed.versions import VersionMismatchWarning

from ..base.cores import usable_cores
from ..base.errors import GridSearchError

PATIENCE_SECONDS = 5
_LOOPBACK = "127.0.0.1"
_LOCAL_SETTINGS: dict[str, Any] = {
    # Dask's own value makes malloc hand every picture's buffers back to the system, and fault them in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
    # HTTP is open to the machine's other users, and would show them the tasks and the logs.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


class ClusterError(GridSearchError):
    """A cluster cannot be reached, or its workers cannot do the work."""


def dask_setup(worker: object) -> None:
    """Dask calls it in each local worker. Ctrl-C reaches them too, and each would print a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class _TidyNanny(Nanny):
    """Dask passes `OMP_NUM_THREADS` and others to a worker by setting them in this process. This takes them back."""

    _lock = threading.Lock()
    _starting: ClassVar[set[Nanny]] = set()
    _before: ClassVar[dict[str, str | None]] = {}

    async def instantiate(self) -> Any:
        with self._lock:
            self._starting.add(self)
            for name in (*self.pre_spawn_env, "__DASK_PARENT_PID"):
                self._before.setdefault(name, os.environ.get(name))
        try:
            return await super().instantiate()
        finally:
            with self._lock:
                self._starting.discard(self)
                while self._before and not self._starting:  # workers start side by side, and the last one tidies
                    name, value = self._before.popitem()
                    if value is None:
                        os.environ.pop(name, None)
                    else:
                        os.environ[name] = value


class _PatientCluster(LocalCluster):
    """Dask's own gives a worker up for good if it happens to be down 15 seconds after a crash."""

    def _update_worker_status(self, op: str, msg: Any) -> None:
        Cluster._update_worker_status(self, op, msg)  # type: ignore[no-untyped-call]


def local_cluster(workers: int, threads: int = 1, *, private: bool = True) -> LocalCluster:
    """Whoever connects can run code as this user, so a `private` cluster asks for a key that is made for it alone."""
    with dask.config.set(_LOCAL_SETTINGS):
        return _PatientCluster(  # type: ignore[no-untyped-call]
            n_workers=workers,
            threads_per_worker=threads,
            processes=True,
            worker_class=_TidyNanny,
            protocol="tls://" if private else "tcp://",
            security=private or None,
            host=_LOOPBACK,
            # Both listen for HTTP even without a dashboard, and by default on every interface.
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,  # a share of the memory would stop the one worker that merges
            preload=[__name__],
            silence_logs=logging.CRITICAL,
        )


def require_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, PATIENCE_SECONDS)
    except TimeoutError:
        raise ClusterError(f"The cluster at {client.scheduler.address} has no workers.") from None


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """A client of the scheduler at `address`, or for "local" of one worker a core. Dask's logs are off meanwhile."""
    with ExitStack() as stack:
        for log in map(logging.getLogger, ("distributed", "distributed.client", "tornado")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        stack.enter_context(warnings.catch_warnings(action="ignore", category=VersionMismatchWarning))
        if not address:  # Dask would start a cluster, with a dashboard on every interface
            raise ClusterError("A cluster is given by its scheduler's address, or as 'local'.")
        target = stack.enter_context(local_cluster(usable_cores())) if address == "local" else address
        try:
            client = Client(target, timeout=PATIENCE_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, TypeError) as error:
            raise ClusterError(f"Cannot reach a Dask scheduler at {address}: {str(error).rstrip('.')}.") from error
        require_workers(stack.enter_context(client))
        yield client
