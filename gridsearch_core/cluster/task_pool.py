"""The tasks in flight. Dask places them, and runs them again when a worker dies."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from distributed import KilledWorker

from .connection import PATIENCE_SECONDS, ClusterError
from .job import Job
from .tasks import Parcel, perform

_POLL_SECONDS = 0.05
_COUNT_EVERY_SECONDS = 2
# Long enough for a batch system to replace its workers.
DESERTED_SECONDS = 300
# Dask gives a task up when some workers have died with it, even if it was only waiting on them.
_SUBMISSIONS = 5


@dataclass
class _Task:
    work: Callable[..., None]
    arguments: tuple[object, ...]
    then: Callable[[Parcel], None]
    priority: int
    submissions: int = 0


class TaskPool:
    def __init__(self, client: Any, job: Job) -> None:
        self._client = client
        self._job = job
        self._tasks: dict[Any, _Task] = {}
        self._staffed = time.monotonic()
        self.threads = 1
        self._count_threads()

    def __len__(self) -> int:
        return len(self._tasks)

    def start(
        self, work: Callable[..., None], *arguments: object, then: Callable[[Parcel], None], priority: int = 0
    ) -> None:
        self._submit(_Task(work, arguments, then, priority))

    def finish_some(self) -> Iterator[None]:
        """Wait briefly, call `then` for each task that has ended, and yield after each."""
        time.sleep(_POLL_SECONDS)
        if time.monotonic() - self._counted > _COUNT_EVERY_SECONDS:
            self._count_threads()
        for future in [future for future in self._tasks if future.done()]:
            if parcel := self._result(future):
                future.release()  # if `then` raises, its traceback would keep the task on the cluster
                self._tasks.pop(future).then(parcel)
                yield

    def cancel(self) -> None:
        # Dask drops a task that nobody wants. Its own `cancel` can overtake a submission, which then runs.
        for future in self._tasks:
            future.release()

    def _submit(self, task: _Task) -> None:
        task.submissions += 1
        # As one opaque value, or Dask would search the arguments for tasks and keys.
        call = _Call(task.work, self._job, task.arguments)
        with self._connected():
            self._tasks[self._client.submit(call, pure=False, priority=task.priority)] = task

    def _result(self, future: Any) -> Parcel | None:
        # The time runs out if the result has died with its worker, and is being made again.
        with self._connected(), suppress(TimeoutError):
            try:
                parcel: Parcel = future.result(PATIENCE_SECONDS)
                return parcel
            except KilledWorker:
                if (task := self._tasks.pop(future)).submissions == _SUBMISSIONS:
                    raise ClusterError(
                        f"Workers keep dying in the step '{task.work.__name__}': they may need more memory."
                    ) from None
                self._submit(task)
        return None

    def _count_threads(self) -> None:
        with self._connected():
            threads = sum(self._client.nthreads().values())
        self._counted = time.monotonic()
        if threads:
            self.threads, self._staffed = threads, self._counted
        elif self._counted - self._staffed > DESERTED_SECONDS:
            raise ClusterError("The cluster has no workers left: start some, and run this again to resume.")

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise ClusterError("The cluster's scheduler has gone: run this again to resume.") from error
            raise


class _Call:
    def __init__(self, work: Callable[..., None], job: Job, arguments: tuple[object, ...]) -> None:
        self.__name__ = f"gridsearch_{work.__name__}"  # what Dask's dashboard shows
        self._parts = work, job, arguments

    def __call__(self) -> Parcel:
        work, job, arguments = self._parts
        return perform(work, job, *arguments)
