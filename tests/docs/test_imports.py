"""Programs were written from the manual, so every import that it has shown keeps working."""

import pytest

SHOWN = [
    "from gridsearch_core import Index",
    "from gridsearch_core import Index, compare",
    "from gridsearch_core import Index, search_batch",
    "from gridsearch_core import PictureError",
    "from gridsearch_core import Stored",
    "from gridsearch_core.demo import write_collection",
    "from gridsearch_core.evaluation import evaluate",
    "from gridsearch_core.evaluation import load_set, run_queries, score",
    "from gridsearch_core.plugin import Candidate, Localizer",
    "from gridsearch_core.plugin import Codes, Quantizer",
    "from gridsearch_core.plugin import Extractor, Features, Points",
    "from gridsearch_core.plugin import RegionalFeature, Rows",
    "from gridsearch_core.plugin import Reranker",
    "from gridsearch_core.plugin import Reranker, hookimpl",
    "from gridsearch_core.plugin import Scorer, Scores",
    "from gridsearch_core.plugin import hookimpl",
    "from gridsearch_core.report.export import to_csv",
    "from gridsearch_core.server import Limits, create_app",
    "from gridsearch_core.testing import check_reranker",
    # Named in its prose.
    "from gridsearch_core import check_config, component_details, list_components, pipeline_schema, pixel_count",
    "from gridsearch_core.cluster import ClusterError, connect",
    "from gridsearch_core.demo import draw_scene",
    "from gridsearch_core.evaluation import Answer",
    "from gridsearch_core.report.export import to_coco",
]


@pytest.mark.parametrize("line", SHOWN)
def test_an_import_still_works(line):
    exec(line, {})
