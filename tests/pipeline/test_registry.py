import sys
from pathlib import Path

import gridsearch_plugins
import pytest
from toys import PIPELINE, PLUGINS, Dots, dotted, plugin_of

from gridsearch_core import ConfigError, Index, PluginError, check_config, list_components
from gridsearch_core.plugin import Extractor

OFFERING = """
from gridsearch_core.plugin import Localizer, hookimpl

class Nothing(Localizer):
    def locate(self, scores, count):
        return []

@hookimpl
def gridsearch_localizers():
    return {{"{}": Nothing}}
"""
BROKEN = {
    "import": ("import a_module_that_is_missing", "ModuleNotFoundError"),
    "exit": ("raise SystemExit(3)", "SystemExit"),
    "no hooks": ("", "no function marked"),
    "misspelt hook": (OFFERING.format("x").replace("_localizers", "_localisers"), "gridsearch_localisers"),
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a distribution of one module, as pip would."""
    names = []

    def run(source, name="stranger"):
        (info := tmp_path / name / f"{name}-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[gridsearch]\nbuiltin = {name}\n")
        (tmp_path / name / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path / name)
        names.append(name)

    yield run
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "source",
    [*map(OFFERING.format, ("new", "branch_and_bound", "whole_picture")), *(source for source, _ in BROKEN.values())],
    ids=["new name", "built-in name", "passed-in name", *BROKEN],
)
def test_installing_an_unused_plugin_changes_no_result(toy_index, install, source):
    path = toy_index({str(seed): dotted(seed) for seed in range(3)}).path

    def results():
        index = Index.open(path, plugins=PLUGINS)
        configs = (None, {"search": {"localizer": "branch_and_bound"}})
        return [hit for config in configs for hit in index.search(dotted(0), config=config)]

    before = results()
    install(source)
    assert "stranger" in {component.origin for component in list_components()}
    assert len(before) == 6
    assert results() == before


def test_a_name_that_two_installed_plugins_offer_needs_its_origin(toy_index, install):
    install(OFFERING.format("nothing"), "first")
    assert toy_index({"a": dotted(0)}, search={"localizer": "nothing"}).search(dotted(0)) == []
    install(OFFERING.format("nothing"), "second")
    with pytest.raises(PluginError, match=r"write (first|second):nothing or (first|second):nothing"):
        toy_index(search={"localizer": "nothing"})
    assert toy_index({"a": dotted(0)}, search={"localizer": "first:nothing"}).search(dotted(0)) == []


@pytest.mark.parametrize(("source", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_broken_installed_plugin_is_named_when_something_is_missed(install, source, cause):
    install(source)
    with pytest.raises(ConfigError, match=f"unknown localizer 'x'.*the plugin stranger failed to load.*{cause}"):
        check_config({"extends": "paper", "search": {"localizer": "x"}})
    assert [each.name for each in list_components() if each.kind == "broken"] == ["stranger"]


def test_a_broken_plugin_that_is_installed_and_passed_in_is_refused(install):
    install("")
    with pytest.raises(PluginError, match="The plugin stranger cannot be loaded"):
        check_config("paper", [__import__("stranger")])


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        (object(), "no function marked"),
        (plugin_of("extracter", x=Dots), "gridsearch_extracters"),
        (plugin_of("scorer", x=Dots), "the scorer 'x' is not a subclass of Scorer"),
        (plugin_of("extractor", x=Extractor), "the extractor 'x' does not implement extract"),
        (plugin_of("preset", x=Path("absent.yaml")), "the preset 'x' is not the Path of a file"),
    ],
)
def test_a_broken_plugin_that_is_passed_in_is_refused(plugin, cause):
    with pytest.raises(PluginError, match=f"cannot be loaded: .*{cause}"):
        check_config("paper", [plugin])


def test_a_plugin_counts_once_however_often_it_is_given():
    assert list_components([*PLUGINS, *PLUGINS, gridsearch_plugins]) == list_components(PLUGINS)


def test_a_passed_in_plugin_is_gone_from_the_next_call():
    assert check_config(PIPELINE, PLUGINS)["search"]["localizer"] == {"use": "whole_picture"}
    with pytest.raises(ConfigError, match="unknown extractor 'dots'"):
        check_config(PIPELINE)


def test_what_is_offered_on_demand_is_loaded_and_checked_when_it_is_used(install):
    install("""
from gridsearch_core.plugin import OnDemand, hookimpl

asked = []

@hookimpl
def gridsearch_localizers():
    return OnDemand(["x"], lambda name: asked.append(name) or int)
""")
    check_config("paper")
    assert __import__("stranger").asked == []
    with pytest.raises(PluginError, match=r"The plugin stranger cannot be loaded: .*'x' is not a subclass"):
        check_config({"extends": "paper", "search": {"localizer": "x"}})
    assert [each.name for each in list_components() if each.kind == "broken"] == ["stranger"]
