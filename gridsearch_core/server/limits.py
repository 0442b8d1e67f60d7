"""How much one request, and all of them together, may ask for."""

from dataclasses import dataclass

from ..base.cores import usable_cores


@dataclass(frozen=True)
class Limits:
    upload_bytes: int = 100_000_000
    """Of one request's body."""
    upload_seconds: float = 300
    """For the body to arrive, since a request holds a place in the queue meanwhile."""
    files: int = 200
    fields: int = 500
    field_bytes: int = 1_000_000
    pixels: int = 120_000_000
    """Of all of a request's pictures together."""
    top: int = 1000
    matches: int = 100_000
    """Of an export, a search for all matches, or a batch, whose objects have equal shares."""
    listed: int = 1000
    """Pictures in one page of a listing, and values of one metadata key."""
    preview_size: int = 4096
    grouped: int = 100_000
    """Pictures among which groups are found."""
    # With slow searches, readers and the writer, they must stay below the 40 threads that AnyIO lends to routes.
    running: int = min(usable_cores(), 16)
    """Searches and comparisons at once. Half as many searches with a slow reranker run beside them."""
    waiting: int = 64
    """Further requests that are not GET."""
    reading: int = 2000
    """GET requests, running or waiting."""
