"""The components and presets that ship with gridsearch. They register as any other plugin does."""

from pathlib import Path

from gridsearch_core.plugin import Extractor, Localizer, Quantizer, RegionalFeature, Reranker, Scorer, hookimpl

from .extractors.boundary import Boundary
from .extractors.hessian_affine import HessianAffine
from .extractors.hessian_sift import HessianSift
from .extractors.learned_patches import LearnedPatches
from .extractors.orb import Orb
from .extractors.sift import RootSift, Sift
from .localizers.branch_and_bound import BranchAndBound
from .quantizers.annoy_forest import AnnoyForest
from .quantizers.flat import FlatKMeans
from .quantizers.hash_bits import HashBits
from .quantizers.hkm import HierarchicalKMeans
from .quantizers.k_majority import KMajority
from .quantizers.kd_forest import KdForest
from .quantizers.patch_codes import PatchCodes
from .quantizers.raw_descriptors import RawDescriptors
from .quantizers.semi_supervised import SemiSupervisedHash, SequentialHash
from .quantizers.spica import Spica
from .quantizers.verbatim import Verbatim
from .quantizers.vocabulary_tree import VocabularyTree
from .regional.colour_histogram import ColourHistogram
from .regional.split_codes import BareWords, Payloads
from .regional.visual_words import VisualWords
from .rerankers.boundary import BoundaryReranker
from .rerankers.consistency import ScaleConsistency, ShiftConsistency
from .rerankers.homography import Homography
from .rerankers.patch_fusion import PatchFusion
from .rerankers.query_expansion import QueryExpansion
from .rerankers.ransac import Ransac
from .rerankers.verification import Verification
from .rerankers.view_suggestion import ViewSuggestion
from .scorers.boundary_similarity import BoundarySimilarity
from .scorers.colour_information import ColourInformation
from .scorers.match_information import MatchInformation
from .scorers.mutual_information import MutualInformation
from .scorers.neighbour_information import NeighbourInformation
from .scorers.neighbour_votes import NeighbourVotes
from .scorers.patch_similarity import PatchSimilarity
from .scorers.tf_idf import TfIdf


@hookimpl
def gridsearch_extractors() -> dict[str, type[Extractor]]:
    return {
        "sift": Sift,
        "rootsift": RootSift,
        "hessian_sift": HessianSift,
        "hessian_affine": HessianAffine,
        "orb": Orb,
        "boundary": Boundary,
        "learned_patches": LearnedPatches,
    }


@hookimpl
def gridsearch_quantizers() -> dict[str, type[Quantizer]]:
    return {
        "hkm": HierarchicalKMeans,
        "hash_bits": HashBits,
        "kmeans": FlatKMeans,
        "annoy": AnnoyForest,
        "kd_forest": KdForest,
        "k_majority": KMajority,
        "vocabulary_tree": VocabularyTree,
        "raw_descriptors": RawDescriptors,
        "spica": Spica,
        "semi_supervised_hash": SemiSupervisedHash,
        "sequential_hash": SequentialHash,
        "verbatim": Verbatim,
        "patch_codes": PatchCodes,
    }


@hookimpl
def gridsearch_regional_features() -> dict[str, type[RegionalFeature]]:
    return {
        "visual_words": VisualWords,
        "colour_histogram": ColourHistogram,
        "bare_words": BareWords,
        "payloads": Payloads,
    }


@hookimpl
def gridsearch_scorers() -> dict[str, type[Scorer]]:
    return {
        "mutual_information": MutualInformation,
        "match_information": MatchInformation,
        "tf_idf": TfIdf,
        "neighbour_votes": NeighbourVotes,
        "neighbour_information": NeighbourInformation,
        "colour_information": ColourInformation,
        "boundary_similarity": BoundarySimilarity,
        "patch_similarity": PatchSimilarity,
    }


@hookimpl
def gridsearch_localizers() -> dict[str, type[Localizer]]:
    return {"branch_and_bound": BranchAndBound}


@hookimpl
def gridsearch_rerankers() -> dict[str, type[Reranker]]:
    return {
        "ransac": Ransac,
        "verification": Verification,
        "query_expansion": QueryExpansion,
        "shift_consistency": ShiftConsistency,
        "scale_consistency": ScaleConsistency,
        "homography": Homography,
        "boundary": BoundaryReranker,
        "view_suggestion": ViewSuggestion,
        "patch_fusion": PatchFusion,
    }


@hookimpl
def gridsearch_presets() -> dict[str, Path]:
    return {path.stem: path for path in (Path(__file__).parent / "presets").glob("*.yaml")}
