"""What a worker must have in common with the driver, and the proof that it has."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from ..base.installation import DISTRIBUTION
from ..input.locations import Location, Url, digest_of, stamp_of
from ..pipeline.builder import build_pipeline
from ..pipeline.config import differences
from ..pipeline.registry import Registry, describe
from ..pipeline.stages import Pipeline
from ..store.manifest import Manifest
from .connection import ClusterError

Look = tuple[int, ...] | None
"""A file's size and time of modification. None if it cannot be read."""

# The longest that one step of a task may take, such as one picture or frame.
HUNG_SECONDS = 300

_loading = threading.Lock()


def look_at(path: Location) -> Look:
    with suppress(OSError):
        return stamp_of(path)[:2] if isinstance(path, Url) or os.access(path, os.R_OK) else None
    return None


@dataclass(frozen=True)
class Job:
    """One run. Plugins go by name, so that workers run only the code that they have been given."""

    staging: Path
    """The only folder that workers write to. Its name is random, so to see it is to share the index's folder."""
    release: str = field(compare=False)
    manifest: Manifest = field(compare=False)
    modules: list[str] = field(compare=False)
    files: Mapping[Path, str] = field(compare=False)
    """The digests of loose plugins."""
    hung_seconds: float = field(compare=False)

    @classmethod
    def of(cls, staging: Path, manifest: Manifest, plugins: Sequence[object]) -> "Job":
        bare = Manifest(**manifest.model_dump(include={"config", "versions", "identities", "code"}))
        modules = [plugin.__name__ for plugin in plugins if isinstance(plugin, ModuleType)]
        files = {plugin: digest_of(plugin) for plugin in plugins if isinstance(plugin, Path)}
        return cls(staging, version(DISTRIBUTION), bare, modules, files, HUNG_SECONDS)

    def pipeline(self) -> Pipeline:
        """On a worker. Every task starts here, so one that joins late is checked too. Raises `UnfitError`."""
        with _loading:
            return _checked_pipeline(self)


class UnfitError(ClusterError):
    """Why a worker cannot take part, as the end of a sentence."""


@lru_cache(maxsize=4)
def _checked_pipeline(job: Job) -> Pipeline:
    if (release := version(DISTRIBUTION)) != job.release:
        raise UnfitError(f"it has gridsearch {release}, not {job.release}")
    if not (job.staging.is_dir() and os.access(job.staging, os.W_OK)):
        raise UnfitError(f"it does not share the folder {job.staging.parent}, or may not write to it")
    for file, digest in job.files.items():
        if not look_at(file) or digest_of(file) != digest:
            raise UnfitError(f"it lacks the plugin {file}, or has another file there")
    try:
        registry = Registry([*map(import_module, job.modules), *job.files])
        pipeline = build_pipeline(job.manifest.config, registry, "the index's pipeline")
        identities = pipeline.identities()
        pipeline.check_code(job.manifest.code, "the index")
    except Exception as error:
        raise UnfitError(f"it cannot load the pipeline ({describe(error)})") from error
    for difference in (
        *differences(pipeline.versions(), job.manifest.versions, "the version of the "),
        *differences(identities, job.manifest.identities, "the identity of the extractor of "),
    ):
        raise UnfitError(difference.replace(" .", " ", 1))
    return pipeline
