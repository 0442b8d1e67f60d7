"""Visual object search. `Index` is the way in; plugin authors import from `gridsearch_core.plugin`."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .base.display import Drawn
from .base.errors import (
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
from .base.garbage import importing
from .base.groups import Group, Member
from .base.results import (
    AddReport,
    Box,
    ComponentInfo,
    Detection,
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
from .base.totals import Totals

if TYPE_CHECKING:
    from .api.batches import BatchReport, Finding, search_batch
    from .api.comparison import Comparison, compare
    from .api.comparison_overlay import Overlay
    from .api.detections import Detections
    from .api.detector import Detector
    from .api.encoder import QueryEncoder
    from .api.index import Index
    from .api.pictures import read_picture
    from .api.shards import Shards
    from .input.decoder import PictureSource
    from .input.pictures import Picture, pixel_count
    from .pipeline.config import check_config
    from .pipeline.details import ComponentDetails, component_details
    from .pipeline.precomputed import Precomputed
    from .pipeline.registry import list_components
    from .pipeline.schema import pipeline_schema

# Imported on first use, so that `gridsearch --help` loads no numerical library.
_LAZY = {
    "api.batches": ["BatchReport", "Finding", "search_batch"],
    "api.comparison": ["Comparison", "compare"],
    "api.comparison_overlay": ["Overlay"],
    "api.detections": ["Detections"],
    "api.detector": ["Detector"],
    "api.encoder": ["QueryEncoder"],
    "api.index": ["Index"],
    "api.pictures": ["read_picture"],
    "api.shards": ["Shards"],
    "input.decoder": ["PictureSource"],
    "input.pictures": ["Picture", "pixel_count"],
    "pipeline.config": ["check_config"],
    "pipeline.details": ["ComponentDetails", "component_details"],
    "pipeline.precomputed": ["Precomputed"],
    "pipeline.registry": ["list_components"],
    "pipeline.schema": ["pipeline_schema"],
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
    "Detection",
    "Detections",
    "Detector",
    "Finding",
    "GridSearchError",
    "Group",
    "Hit",
    "Index",
    "IndexInfo",
    "IndexLockedError",
    "InputError",
    "Listing",
    "Member",
    "Overlay",
    "Picture",
    "PictureError",
    "PictureInfo",
    "PictureSource",
    "PluginError",
    "Precomputed",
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
    "Totals",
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
Drawn._draw = lambda result: import_module(".report.notebook", __name__).notebook_html(result)


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names:
            with importing():
                return globals().setdefault(name, getattr(import_module(f".{module}", __name__), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
