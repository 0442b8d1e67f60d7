"""Visual object search. `Index` is the way in; plugin authors import from `gridsearch_core.plugin`."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import (
    ConfigError,
    DamagedIndexError,
    GridSearchError,
    IndexLockedError,
    InputError,
    PictureError,
    PluginError,
    QueryError,
    ShardError,
    StoreError,
)
from .results import (
    AddReport,
    Box,
    ComponentInfo,
    Hit,
    IndexInfo,
    Listing,
    PictureInfo,
    Progress,
    ScoreMap,
    SearchResult,
    Skipped,
    Stored,
)

if TYPE_CHECKING:
    from .comparing import Comparison, compare
    from .encoder import QueryEncoder
    from .index import Index
    from .input.pictures import Picture, PictureSource, pixel_count, read_picture
    from .pipeline.config import check_config
    from .pipeline.registry import list_components
    from .shards.searching import Shards

# Imported on first use, so that `gridsearch --help` loads no numerical library.
_LAZY = {
    "Comparison": ".comparing",
    "Index": ".index",
    "Picture": ".input.pictures",
    "PictureSource": ".input.pictures",
    "QueryEncoder": ".encoder",
    "Shards": ".shards.searching",
    "check_config": ".pipeline.config",
    "compare": ".comparing",
    "list_components": ".pipeline.registry",
    "pixel_count": ".input.pictures",
    "read_picture": ".input.pictures",
}

__all__ = [
    "AddReport",
    "Box",
    "Comparison",
    "ComponentInfo",
    "ConfigError",
    "DamagedIndexError",
    "GridSearchError",
    "Hit",
    "Index",
    "IndexInfo",
    "IndexLockedError",
    "InputError",
    "Listing",
    "Picture",
    "PictureError",
    "PictureInfo",
    "PictureSource",
    "PluginError",
    "Progress",
    "QueryEncoder",
    "QueryError",
    "ScoreMap",
    "SearchResult",
    "ShardError",
    "Shards",
    "Skipped",
    "StoreError",
    "Stored",
    "check_config",
    "compare",
    "list_components",
    "pixel_count",
    "read_picture",
]

logging.getLogger("gridsearch").addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)
