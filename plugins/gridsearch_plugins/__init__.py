"""The components and presets that ship with gridsearch. They register as any other plugin does."""

from pathlib import Path

from gridsearch_core.plugin import Extractor, Localizer, Quantizer, RegionalFeature, Reranker, Scorer, hookimpl

from .extractors.hessian_sift import HessianSift
from .extractors.sift import RootSift, Sift
from .localizers.branch_and_bound import BranchAndBound
from .quantizers.hash_bits import HashBits
from .quantizers.hkm import HierarchicalKMeans
from .regional.visual_words import VisualWords
from .rerankers.query_expansion import QueryExpansion
from .rerankers.ransac import Ransac
from .rerankers.verification import Verification
from .scorers.match_information import MatchInformation
from .scorers.mutual_information import MutualInformation


@hookimpl
def gridsearch_extractors() -> dict[str, type[Extractor]]:
    return {"sift": Sift, "rootsift": RootSift, "hessian_sift": HessianSift}


@hookimpl
def gridsearch_quantizers() -> dict[str, type[Quantizer]]:
    return {"hkm": HierarchicalKMeans, "hash_bits": HashBits}


@hookimpl
def gridsearch_regional_features() -> dict[str, type[RegionalFeature]]:
    return {"visual_words": VisualWords}


@hookimpl
def gridsearch_scorers() -> dict[str, type[Scorer]]:
    return {"mutual_information": MutualInformation, "match_information": MatchInformation}


@hookimpl
def gridsearch_localizers() -> dict[str, type[Localizer]]:
    return {"branch_and_bound": BranchAndBound}


@hookimpl
def gridsearch_rerankers() -> dict[str, type[Reranker]]:
    return {"ransac": Ransac, "verification": Verification, "query_expansion": QueryExpansion}


@hookimpl
def gridsearch_presets() -> dict[str, Path]:
    return {path.stem: path for path in (Path(__file__).parent / "presets").glob("*.yaml")}
