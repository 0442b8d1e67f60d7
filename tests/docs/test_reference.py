"""Nothing that an author or a pipeline can name goes without docs, and no link is dead."""

import dataclasses
import inspect
import re

import pydantic
import pytest
import typer.main
from docs.pages import DOCS, PAGES, ROOT, code_words, name_of, prose

from gridsearch_core import plugin, testing
from gridsearch_core.base.installation import DISTRIBUTION
from gridsearch_core.cli import app
from gridsearch_core.pipeline.registry import KINDS, Registry
from gridsearch_core.plugin.hookspecs import Hooks

BUILT_IN = [offer for offer in Registry().offers if offer.origin == DISTRIBUTION]
COMPONENTS = [offer for offer in BUILT_IN if offer.kind != "preset"]
OVERVIEW = DOCS / "methods/README.md"
COMPONENT_PAGES = [
    code_words(prose(p)) for p in (DOCS / "reference/components.md", *DOCS.glob("methods/*.md")) if p != OVERVIEW
]
REFERENCE = code_words(prose(DOCS / "reference/hooks.md"))


def public(names):
    return {name for name in names if not name.startswith("_")}


def members(value):
    if not inspect.isclass(value):
        return set()
    if issubclass(value, pydantic.BaseModel):
        return public({*vars(value), *value.model_fields}) - set(dir(pydantic.BaseModel))
    fields = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    return public([*vars(value), *fields, *re.findall(r"self\.(\w+)(?:: .+)? = ", inspect.getsource(value))])


def test_every_hook_is_in_the_reference():
    assert public(vars(Hooks)) == {word for word in REFERENCE if re.fullmatch(r"gridsearch_\w+s", word)}


@pytest.mark.parametrize("name", plugin.__all__)
def test_every_type_is_in_the_reference_with_its_members(name):
    assert {name, *members(getattr(plugin, name))} - REFERENCE == set()


def test_every_word_that_a_built_in_needs_is_in_the_reference():
    needs = set().union(*(offer.value.model_construct().needs() for offer in COMPONENTS))
    assert {word for word in needs if f"| `{word}` |" not in prose(DOCS / "reference/hooks.md")} == set()


def test_every_contract_test_is_in_the_tutorial():
    assert set(testing.__all__) - code_words(prose(DOCS / "guides/plugins.md")) == set()


@pytest.mark.parametrize("offer", COMPONENTS, ids=lambda offer: f"{offer.kind}-{offer.name}")
def test_one_page_has_a_component_with_all_its_own_options(offer):
    wanted = {offer.name, *offer.value.model_fields} - set(KINDS[offer.kind].model_fields)
    assert min((wanted - words for words in COMPONENT_PAGES if offer.name in words), key=len, default=wanted) == set()
    assert offer.summary()


def test_the_overview_has_every_component_and_preset():
    assert {offer.name for offer in BUILT_IN} - code_words(prose(OVERVIEW)) == set()


def test_every_command_is_listed():
    assert set(typer.main.get_command(app).commands) - code_words(prose(DOCS / "reference/commands.md")) == set()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_relative_link_is_dead(page):
    dead = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            dead.append(link)
    assert dead == []


def test_every_page_can_be_reached_from_the_readme():
    reached, waiting = set(), [ROOT / "README.md"]
    while waiting:
        if (page := waiting.pop().resolve()) not in reached and page.exists():
            reached.add(page)
            waiting += [page.parent / path for path in re.findall(r"\]\((?!\w+:)([^)\s#]+\.md)", prose(page))]
    assert {page.resolve() for page in DOCS.rglob("*.md")} - reached == set()
