"""What is installed under which name."""

from collections.abc import Iterator
from contextlib import contextmanager

from .errors import GridSearchError

DISTRIBUTION = "gridsearch-visual"


@contextmanager
def needing_extra(extra: str, purpose: str, error: type[Exception] = GridSearchError) -> Iterator[None]:
    """Put it round the imports that only an extra of gridsearch provides."""
    try:
        yield
    except ImportError as cause:
        raise error(f"{purpose} needs {cause.name}; add it with: pip install '{DISTRIBUTION}[{extra}]'") from None
