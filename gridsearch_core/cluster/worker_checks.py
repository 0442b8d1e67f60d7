"""Naming, before any work, every worker that cannot take part."""

import asyncio
from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from ..base.installation import DISTRIBUTION
from ..input.locations import Location, location_of
from ..pipeline.registry import describe
from ..store.files import new_path
from .connection import ClusterError, require_workers
from .job import Job, Look, UnfitError, look_at

# Of different folders. Every other file is checked by the task that reads it.
_SAMPLE = 200


def unfit(causes: Mapping[str, str]) -> ClusterError:
    """`causes` are by the workers' addresses."""
    workers: dict[str, list[str]] = {}
    for address, cause in sorted(causes.items()):
        workers.setdefault(cause, []).append(address)
    named = "; ".join(f"{', '.join(addresses)}: {cause}" for cause, addresses in workers.items())
    return ClusterError(f"Not every worker can build this index: {named}.")


def unseen(path: Location) -> str:
    return f"it cannot read {path}, or has another file there"


async def _probe(job: Job, looks: Mapping[Location, Look]) -> Path:
    """Returns a file that it has written."""

    def probe() -> Path:
        job.pipeline()
        for path, look in looks.items():
            if look_at(location_of(str(path))) != look:
                raise UnfitError(unseen(path))
        (written := new_path(job.staging, "probe")).touch()
        return written

    # On a thread, so that a worker that loads a large model goes on answering the scheduler.
    return await asyncio.to_thread(probe)


def check_workers(client: Any, job: Job, files: Sequence[Location]) -> None:
    require_workers(client)
    try:
        client.run_on_scheduler(version, DISTRIBUTION)
    except PackageNotFoundError:
        raise ClusterError("The cluster's scheduler lacks gridsearch, which it needs to pass tasks on.") from None
    # With the standard library alone, since gridsearch's own functions may be missing there.
    causes = {
        address: f"it has gridsearch {found}, not {job.release}" if isinstance(found, str) else "it lacks gridsearch"
        for address, found in client.run(version, DISTRIBUTION, on_error="return").items()
        if found != job.release and not isinstance(found, OSError)
    }
    one_a_folder = list({Path(str(path)).parent: path for path in files}.values())
    looks = {path: look_at(path) for path in one_a_folder[:: 1 + len(one_a_folder) // _SAMPLE]}
    for address, answer in client.run(_probe, job, looks, on_error="return").items():
        if isinstance(answer, Path) and not answer.exists():
            causes.setdefault(address, f"what it writes to {job.staging.parent} does not arrive here")
        # An OSError is of a worker that has just died.
        elif isinstance(answer, Exception) and not isinstance(answer, OSError):
            causes.setdefault(address, str(answer) if isinstance(answer, UnfitError) else describe(answer))
    if causes:
        raise unfit(causes)
