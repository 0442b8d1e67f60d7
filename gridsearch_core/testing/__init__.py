"""Does my component fit the engine? One contract test for each kind. Each raises a `PluginError` if it does not.

A stage's test takes the class and its options. It chooses the other stages from the installed components, those of the
class's own module and those of `plugins`, or takes them from the pipeline `config`. `metadata` labels its pictures.
"""

from .index_half import check_extractor, check_quantizer, check_regional_feature
from .search_half import check_localizer, check_reranker, check_scorer
from .sources import check_source

__all__ = [
    "check_extractor",
    "check_localizer",
    "check_quantizer",
    "check_regional_feature",
    "check_reranker",
    "check_scorer",
    "check_source",
]
