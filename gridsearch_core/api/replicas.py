"""One shard, and the folders or servers that can each stand for it."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..base.arguments import BETWEEN_REPLICAS, PathSource, resolved
from ..base.errors import InputError, ShardError, StoreError
from ..base.installation import needing_extra
from ..store.segment_reader import SegmentReader
from ..store.snapshot import Snapshot
from ..store.view import View

if TYPE_CHECKING:
    from ..remote.client import Link

_NOTICEABLE_SECONDS = 1.0
_ALMOST_URL = re.compile(r"\w+:/.*|[^/]*:\d+/?")

Failures = Mapping[str, ShardError]
"""By name, the replicas that have failed during one call, which does not ask them again."""


def _is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def unreadable(name: str, error: StoreError) -> ShardError:
    return ShardError(name, f"cannot be read. {str(error).removesuffix('.')}")


class Replica:
    """A folder or a server, and its last commit that was seen."""

    def __init__(self, source: PathSource, token: str | None, timeout: float) -> None:
        self.name = str(source).rstrip("/") if _is_url(source) else str(resolved(source))
        self.link: Link | None = None
        self._latest: Any = Snapshot.latest
        self._seen: View[SegmentReader] | None = None
        if _is_url(source):
            with needing_extra("server", "A shard on a server"):
                from ..remote import client
            self.link, self._latest = client.Link(self.name, token, timeout), client.RemoteSnapshot.latest
        elif _ALMOST_URL.fullmatch(str(source)) and not os.path.isdir(self.name):  # noqa: PTH112 (pathlib can raise)
            raise InputError(f"There is no folder {source}, and a server's URL starts with http:// or https://.")

    def latest(self) -> View[SegmentReader] | ShardError:
        try:
            self._seen = seen = self._latest(self.link or Path(self.name), self._seen)
        except ShardError as error:
            return error
        except StoreError as error:
            return unreadable(self.name, error)
        return seen  # type: ignore[no-any-return]


class Shard:
    """A replica that fails goes to the back of the line, so it keeps no one waiting again while another answers."""

    def __init__(self, replicas: Sequence[Replica]) -> None:
        if not replicas:
            raise InputError("A shard's list of replicas is empty.")
        self.name = BETWEEN_REPLICAS.join(replica.name for replica in replicas)
        self.replicas = self._line = replicas
        self._failure: tuple[ShardError, float] | None = None

    def latest(self, failures: Failures) -> View[SegmentReader] | ShardError:
        """The last commit of the first replica that gives one."""
        self._send_back(failures)
        if (failure := self._failure) and time.monotonic() < failure[1]:
            return failure[0]
        start, errors = time.monotonic(), dict(failures)
        for replica in (replica for replica in self._line if replica.name not in failures):
            if isinstance(answer := replica.latest(), View):
                return answer
            errors[replica.name] = answer
            self._send_back(errors)
        own = [errors[replica.name] for replica in self.replicas]
        causes = "; ".join(f"{error.shard} {error.problem}" for error in own)
        error = own[0] if len(own) == 1 else ShardError(self.name, f"has no replica that answers: {causes}")
        # It is left alone for as long as it kept us waiting, or each thumbnail of a page would wait as long.
        if (waited := time.monotonic() - start) > _NOTICEABLE_SECONDS:
            self._failure = error, time.monotonic() + waited
        return error

    def _send_back(self, failures: Failures) -> None:
        if failures:  # a new list, because other threads may be walking the old one
            self._line = sorted(self._line, key=lambda replica: replica.name in failures)
