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
    ProgressCallback,
    ScoreMap,
    SearchResult,
    Skipped,
    Stored,
)

if TYPE_CHECKING:
    from .batch import BatchReport, Finding, search_batch
    from .comparing import Comparison, compare
    from .encoder import QueryEncoder
    from .index import Index
    from .input.pictures import Picture, PictureSource, pixel_count, read_picture
    from .pipeline.config import check_config
    from .pipeline.details import ComponentDetails, component_details
    from .pipeline.registry import list_components
    from .pipeline.schema import pipeline_schema
    from .shards.searching import Shards

# Imported on first use, so that `gridsearch --help` loads no numerical library.
_LAZY = {
    "BatchReport": ".batch",
    "Comparison": ".comparing",
    "ComponentDetails": ".pipeline.details",
    "Finding": ".batch",
    "Index": ".index",
    "Picture": ".input.pictures",
    "PictureSource": ".input.pictures",
    "QueryEncoder": ".encoder",
    "Shards": ".shards.searching",
    "check_config": ".pipeline.config",
    "compare": ".comparing",
    "component_details": ".pipeline.details",
    "list_components": ".pipeline.registry",
    "pipeline_schema": ".pipeline.schema",
    "pixel_count": ".input.pictures",
    "read_picture": ".input.pictures",
    "search_batch": ".batch",
}

__all__ = [
    "AddReport",
    "BatchReport",
    "Box",
    "Comparison",
    "ComponentDetails",
    "ComponentInfo",
    "ConfigError",
    "DamagedIndexError",
    "Finding",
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
    "ProgressCallback",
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
    "component_details",
    "list_components",
    "pipeline_schema",
    "pixel_count",
    "read_picture",
    "search_batch",
]

logging.getLogger("gridsearch").addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name], __name__), name)
