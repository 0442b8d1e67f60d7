"""`gridsearch plugins NAME` and `--schema`."""

import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from gridsearch_core import check_config, pipeline_schema
from gridsearch_core.input.yaml_files import read_yaml
from gridsearch_core.pipeline.registry import Registry

EXAMPLE = Path(__file__).parents[2] / "plugins/example/gridsearch_example/__init__.py"
REGISTRY = Registry()
NESTED = '''
from typing import Literal
import pydantic
from gridsearch_core.plugin import Reranker, hookimpl

class Band(pydantic.BaseModel):
    low: int = 0

class Base(Reranker):
    key: str
    """Inherited,
    and on two lines."""

class Nested(Base):
    """Has options of many types."""
    band: Band = Band()
    sides: tuple[Literal["left", "right"], ...] = pydantic.Field(default_factory=tuple, description="Where.")
    def needs(self):
        return {self.key}
    def rerank(self, query, candidates, context):
        return []

@hookimpl
def gridsearch_rerankers():
    return {"nested": Nested, "ransac": Nested}
'''


@pytest.fixture(scope="module")
def validator():
    Draft7Validator.check_schema(schema := pipeline_schema(REGISTRY.given))
    return Draft7Validator(schema)


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.mark.parametrize("preset", REGISTRY.names("preset"))
def test_the_schema_takes_every_preset_as_written_and_in_full(validator, preset):
    validator.validate(read_yaml(REGISTRY.find("preset", preset).value))
    validator.validate(check_config(preset))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("search: {rerankers: [{use: ransac, top: 5}]}", ("top", "tpo")),
        ("search: {rerankers: [{use: ransac, top: 5}]}", ("top", "regions")),
        ("search: {rerankers: [{use: ransac, top: 5}]}", ("5", "0")),
        ("search: {rerankers: [{use: ransac, top: 5}]}", ("5", "five")),
        ("search: {rerankers: [{use: ransac}]}", ("ransac", "ransack")),
        ("search: {rerankers: [ransac]}", ("ransac", "hkm")),
        ("search: {features: {sift: {quantizer: {query_words: 2}}}}", ("query_words", "words")),
        ("index: {fields: {words: {cell: 16}, colour: null}}", ("cell", "cells")),
        ("search: {rerankers: {ransac: {top: 5}, verification: null}}", ("top", "regions")),
        ("search: {rerankers: {ransac: {top: 5}}}", ("5", "0")),
        ("search: {rerankers: {ransac: {use: homography, seed: 1}}}", ("ransac", "ransack")),
        ("search: {scorers: {'0': {field: words}}}", ("field", "feild")),
        ("set: {verification.top: 5}", ("{verification.top: 5}", "5")),
        ("index: {size: 400}", ("size", "sise")),
        ("extends: paper", ("extends", "extend")),
    ],
)
def test_the_schema_rejects_one_slip(validator, right, wrong):
    validator.validate(yaml.safe_load(right))
    assert not validator.is_valid(yaml.safe_load(right.replace(*wrong)))


def test_the_schema_covers_a_loose_file(gridsearch):
    Path("ideas.py").write_text(NESTED)
    validator = Draft7Validator(json.loads(gridsearch("plugins", "--schema", "--plugin", "ideas.py").out))
    uses = [("nested", 1), ("ideas.py:ransac", 1), ("nested", "one"), ("ransac", 1)]
    valid = [validator.is_valid({"search": {"rerankers": [{"use": use, "band": {"low": low}}]}}) for use, low in uses]
    assert valid == [True, True, False, False]


def test_a_component_is_shown_with_its_options(gridsearch):
    shown = rows(gridsearch("plugins", "ransac").out)
    assert {"ransac: reranker from gridsearch-visual", "Needs: angle, matches, scale", "Provides: transforms"} <= set(
        shown
    )
    assert "min_inliers integer (at least 1) 3 Pictures with fewer keep their order." in shown

    Path("ideas.py").write_text(NESTED)
    assert rows(gridsearch("plugins", "nested", "--plugin", "ideas.py").out)[1:] == [
        "Has options of many types.",
        "",
        "Option Type Default Meaning",
        "key string required Inherited, and on two lines.",
        'band Band {"low": 0}',
        "sides list of left or right [] Where.",
    ]


def test_everything_can_be_shown(gridsearch):
    for offer in REGISTRY.offers:
        shown = gridsearch("plugins", f"{offer.origin}:{offer.name}")
        assert shown.code == 0
        assert all(f"\n{option} " in shown.out for option in getattr(offer.value, "model_fields", ()))


def test_a_shown_preset_is_a_pipeline_to_start_from(gridsearch):
    Path("mine.yaml").write_text(gridsearch("plugins", "paper").out)
    assert check_config("mine.yaml") == check_config("paper")


def test_the_example_package_is_listed_with_its_origin(gridsearch):
    listed = [row.split()[:3] for row in rows(gridsearch("plugins", "--plugin", EXAMPLE).out)]
    assert ["reranker", "prominent", "__init__.py"] in listed
    assert check_config("prominent-only", [EXAMPLE])["search"]["rerankers"][-1]["share"] == 0.05


def test_refusals(gridsearch):
    assert "no component or preset 'ransack'" in gridsearch("plugins", "ransack").refusal
    assert "takes no name" in gridsearch("plugins", "ransac", "--schema").refusal
