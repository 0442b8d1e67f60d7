import pytest
from films import slides, write_video
from source_files import encoded, pdf, saved, showing, svg, tarred, zipped

from gridsearch_core import testing
from gridsearch_core.base.installation import DISTRIBUTION
from gridsearch_core.pipeline.registry import Registry

BUILT_IN = [offer for offer in Registry().offers if offer.origin == DISTRIBUTION and offer.kind != "preset"]
BUILT_IN = [offer for offer in BUILT_IN if offer.name != "precomputed"]  # it takes no pixels, and has tests of its own
METADATA = [{"place": place, "angle": angle} for place in ("pier", "mill") for angle in (0, 90, 180)]
PAGES, MEMBERS = [showing(50), showing(250).rotate(180)], {"a.png": encoded(1), "b.png": encoded(2)}
SAMPLES = {
    "animation": lambda file: file.write_bytes(saved(PAGES, "GIF", duration=1000)),
    "pdf": lambda file: file.write_bytes(pdf(*(("/MediaBox[0 0 99 99]", f"9 9 {n} {n} re f") for n in (20, 40)))),
    "svg": lambda file: file.write_bytes(svg('<circle r="40"/>')),
    "tar": lambda file: file.write_bytes(tarred(MEMBERS)),
    "tiff": lambda file: file.write_bytes(saved(PAGES, "TIFF")),
    "video": lambda file: write_video(file, slides(50, 100, 150)),
    "zip": lambda file: file.write_bytes(zipped(MEMBERS)),
}


@pytest.mark.parametrize("offer", BUILT_IN, ids=lambda offer: f"{offer.kind}-{offer.name}")
def test_every_built_in_keeps_its_contract(offer, request, tmp_path):
    if offer.kind == "source":
        suffix = {"animation": "gif", "video": "avi"}.get(offer.name, offer.name)
        SAMPLES[offer.name](file := tmp_path / f"sample.{suffix}")
        testing.check_source(offer.value, file)
        return
    if offer.name in ("learned_patches", "patch_similarity", "patch_fusion"):
        request.getfixturevalue("torch")
    options, setting = {}, {}
    if offer.name == "siglip":
        options = {"model": str(request.getfixturevalue("tiny_siglip"))}
    if offer.name in ("region_fusion", "second_look"):
        setting = {"config": request.getfixturevalue("tiny_learned")("thorough")}
    getattr(testing, f"check_{offer.kind}")(offer.value, options, metadata=METADATA, **setting)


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
