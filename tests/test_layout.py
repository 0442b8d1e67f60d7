"""What import-linter cannot say of the layout. `pyproject.toml` has the layers."""

import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import gridsearch_core
from gridsearch_core.store.records import Column

CORE = Path(gridsearch_core.__file__).parent


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("gridsearch_core", "gridsearch_plugins", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_imports_form_a_circle(imports):
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 200


def test_the_built_in_plugins_import_only_what_anyone_can(imports):
    used = {name for module, names in imports.items() if module.startswith("gridsearch_plugins") for name in names}
    assert {name for name in used if name.startswith("gridsearch_core")} == {"gridsearch_core.plugin"}


def test_importing_the_core_loads_no_plugin():
    code = "import sys; from gridsearch_core import *; print('gridsearch_plugins' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_only_the_store_spells_the_name_of_a_column():
    spelt = re.compile(f"[\"']({'|'.join(Column)}|kept)/")
    assert {path.relative_to(CORE).parts[0] for path in CORE.rglob("*.py") if spelt.search(path.read_text())} == {
        "store"
    }
