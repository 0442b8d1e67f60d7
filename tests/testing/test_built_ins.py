import pytest

from gridsearch_core import testing
from gridsearch_core.base.installation import DISTRIBUTION
from gridsearch_core.pipeline.registry import Registry

BUILT_IN = [offer for offer in Registry().offers if offer.origin == DISTRIBUTION and offer.kind != "preset"]
METADATA = [{"place": place, "angle": angle} for place in ("pier", "mill") for angle in (0, 90, 180)]


@pytest.mark.parametrize("offer", BUILT_IN, ids=lambda offer: f"{offer.kind}-{offer.name}")
def test_every_built_in_keeps_its_contract(offer, request):
    if offer.name in ("learned_patches", "patch_similarity", "patch_fusion"):
        request.getfixturevalue("torch")
    getattr(testing, f"check_{offer.kind}")(offer.value, metadata=METADATA)


@pytest.mark.parametrize(
    ("kind", "name", "options"),
    [
        ("extractor", "hessian_sift", {"fold_polarity": True, "query_tilts": [1.7], "query_features": 300}),
        ("quantizer", "hkm", {"signature_bits": 128, "query_words": 5}),
        ("regional_feature", "visual_words", {"cell": None}),
        ("localizer", "branch_and_bound", {"branch": "edges"}),
    ],
)
def test_so_do_their_other_modes(kind, name, options):
    getattr(testing, f"check_{kind}")(Registry().find(kind, name).value, options)
