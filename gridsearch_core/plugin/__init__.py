"""What does a plugin see? Everything that a component needs is imported from here."""

from ..base.arrays import Array, ranges, starts_of
from ..base.errors import PictureError, PluginError
from ..base.forks import no_forks
from ..base.installation import needing_extra
from ..base.kernels import kernel
from ..base.results import Box
from ..base.system import at_fork
from ..input.decoder import open_image
from .collection import Collection, Crop, Field
from .components import Component
from .features import Codes, Features, Grid, Rows
from .hookspecs import OnDemand, hookimpl
from .index_components import Extractor, Model, Pairs, ParallelMap, Quantizer, RegionalFeature
from .points import Points
from .postings import PostingLists, Postings
from .query import Candidate, Example, Query
from .scores import Matches, Scores
from .search_components import Context, Localizer, Reranker, Scorer
from .sharing import Pooled, Shared
from .sources import Part, Reading, Source

__all__ = [
    "Array",
    "Box",
    "Candidate",
    "Codes",
    "Collection",
    "Component",
    "Context",
    "Crop",
    "Example",
    "Extractor",
    "Features",
    "Field",
    "Grid",
    "Localizer",
    "Matches",
    "Model",
    "OnDemand",
    "Pairs",
    "ParallelMap",
    "Part",
    "PictureError",
    "PluginError",
    "Points",
    "Pooled",
    "PostingLists",
    "Postings",
    "Quantizer",
    "Query",
    "Reading",
    "RegionalFeature",
    "Reranker",
    "Rows",
    "Scorer",
    "Scores",
    "Shared",
    "Source",
    "at_fork",
    "hookimpl",
    "kernel",
    "needing_extra",
    "no_forks",
    "open_image",
    "ranges",
    "starts_of",
]
