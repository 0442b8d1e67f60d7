"""Finding groups takes minutes, so it runs beside the requests, and clients ask again until it is done."""

import json
import time
from collections import OrderedDict
from threading import Lock, Thread
from typing import Any

from fastapi import HTTPException

from gridsearch_core import Group, Index, Progress, Shards
from gridsearch_core.api.commits import commit_of

from .limits import Limits

_REMEMBERED = 4
_PATIENCE = 60  # seconds for which a job goes on while nobody asks for it


class _AbandonedError(Exception):
    pass


class Job:
    def __init__(self, commit: object) -> None:
        self.commit, self.asked, self.progress = commit, time.monotonic(), Progress("Starting", 0, 0)
        self.outcome: list[Group] | Exception | None = None
        self.is_delivered = False

    def run(self, index: Index | Shards, **options: Any) -> None:
        try:
            self.outcome = index.groups(**options, progress=self._note)
        except Exception as error:
            self.outcome = error

    def _note(self, progress: Progress) -> None:
        self.progress = progress
        if time.monotonic() - self.asked > _PATIENCE:
            raise _AbandonedError


class GroupJobs:
    """One job runs at a time, on half of the cores that searches may use."""

    def __init__(self, index: Index | Shards, limits: Limits) -> None:
        self._index, self._limits, self._lock = index, limits, Lock()
        self._jobs: OrderedDict[str, Job] = OrderedDict()

    def ask(self, motifs: bool, where: dict[str, Any] | None) -> tuple[list[Group], bool] | Progress:
        """The groups and whether they are of the last commit, or else how far the job has come.

        A result is given once even if the index has changed meanwhile, or a busy index would never give any.
        """
        key, commit = json.dumps([motifs, where], sort_keys=True), commit_of(self._index)
        with self._lock:
            job = self._jobs.get(key)
            if not job or isinstance(job.outcome, _AbandonedError) or (job.commit != commit and _is_spent(job)):
                job = self._jobs[key] = self._start(commit, motifs, where)
            self._jobs.move_to_end(key)
            if len(self._jobs) > _REMEMBERED:
                del self._jobs[next(name for name, each in self._jobs.items() if each.outcome is not None)]
            job.asked = time.monotonic()
            if (outcome := job.outcome) is None:
                return job.progress
            if isinstance(outcome, Exception):
                del self._jobs[key]
                raise outcome
            job.is_delivered = True
            return outcome, job.commit == commit

    def _start(self, commit: object, motifs: bool, where: dict[str, Any] | None) -> Job:
        if (count := self._index.pictures(0, 1, where=where).total) > self._limits.grouped:
            raise HTTPException(
                400,
                f"This server groups at most {self._limits.grouped:,} pictures, not {count:,}: "
                "choose fewer with 'where', or run `gridsearch groups`.",
            )
        if any(job.outcome is None for job in self._jobs.values()):
            raise HTTPException(503, "The server is finding other groups: try again shortly.", {"Retry-After": "5"})
        job, options = Job(commit), {"motifs": motifs, "where": where, "threads": max(1, self._limits.running // 2)}
        Thread(target=job.run, args=(self._index,), kwargs=options, name="gridsearch-groups", daemon=True).start()
        return job


def _is_spent(job: Job) -> bool:
    """Whether it is over, and nobody is waiting for it."""
    return job.outcome is not None and (job.is_delivered or time.monotonic() - job.asked > _PATIENCE)
