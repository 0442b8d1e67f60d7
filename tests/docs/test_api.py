"""docs/api.md has every public name, member and argument, and no others.

A `##` part says which module to import from, and has a `###` section for each name. A class's members are the first
column of its tables, and a function's signature is its section's first line.
"""

import dataclasses
import inspect
import re
from importlib import import_module

import pytest
from docs.pages import DOCS, code_words, prose

EXPORTS = {
    **{
        module: import_module(module).__all__
        for part in ("", ".cluster", ".demo", ".evaluation", ".server", ".testing")
        for module in [f"gridsearch_core{part}"]
    },
    "gridsearch_core.report.export": ["to_coco", "to_csv"],
    "gridsearch_core.report.datasets": ["write_coco", "write_crops", "write_yolo"],
}
PUBLIC = {(module, name): getattr(import_module(module), name) for module, names in EXPORTS.items() for name in names}
OPENING, *PARTS = re.split(r"^## .*\n", prose(DOCS / "api.md"), flags=re.MULTILINE)


def sections():
    """Each name's section, and the opening of its part."""
    for part in PARTS:
        opening, *rest = re.split(r"^### `(\w+)`\n", part, flags=re.MULTILINE)
        module = re.search(r"Import from `([\w.]+)`", opening)[1]
        for name, text in zip(rest[::2], rest[1::2], strict=True):
            yield (module, name), (text.strip(), opening)


SECTIONS = dict(sections())


def tables(text):
    """Each table's heading, and its rows as the code in the first cell and the text of the others."""
    for table in re.findall(r"(?:^\|.*\n?)+", text, re.MULTILINE):
        (heading, _), _, *rows = (line.strip("| ").partition(" | ")[::2] for line in table.splitlines())
        yield heading, [(code, rest) for first, rest in rows for code in re.findall(r"`([^`]+)`", first)]


COMMON_ARGUMENTS = {code for _, rows in tables(OPENING) for code, _ in rows}


def parameters(function):
    return [each for each in inspect.signature(function).parameters.values() if each.name != "self"]


def written(name, function):
    return name + str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters(function)]))


def unexplained(function, explained):
    return {each.name for each in parameters(function)} - COMMON_ARGUMENTS - explained


def members(cls):
    """Each public member as the page must write it, with those of its bases in gridsearch."""
    names = {field.name for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else set()
    for base in cls.__mro__:
        if base.__module__.startswith("gridsearch_core"):
            names.update(
                vars(base), re.findall(r"self\.(\w+)(?=(?:, self\.\w+)*(?:: .+)? = )", inspect.getsource(base))
            )
    found = {name: getattr(cls, name, None) for name in names if not name.startswith("_")}
    return {written(name, value) if inspect.isroutine(value) else name for name, value in found.items()}


def named(test):
    return [pytest.param(key, id=key[1]) for key, value in PUBLIC.items() if test(value)]


def test_the_page_has_the_public_names_once_and_no_others():
    assert sorted(key for key, _ in sections()) == sorted(PUBLIC)


@pytest.mark.parametrize("key", named(inspect.isfunction))
def test_a_function_has_its_signature_and_its_arguments_explained(key):
    text, opening = SECTIONS[key]
    signature, _, rest = text.partition("\n")
    assert signature == f"`{written(key[1], PUBLIC[key])}`"
    assert unexplained(PUBLIC[key], code_words(rest + opening)) == set()


@pytest.mark.parametrize("key", named(inspect.isclass))
def test_a_class_has_its_members_and_their_arguments_explained(key):
    cls, own = PUBLIC[key], list(tables(SECTIONS[key][0]))
    if key[1] == "Shards":  # its section refers to that table
        own += [table for table in tables(SECTIONS[key[0], "Index"][0]) if table[0].endswith(("Reading", "`search`"))]
    if key[1] == "Detection":
        own += tables(SECTIONS[key[0], "Hit"][0])
    rows, arguments = {}, {}
    for heading, table in own:
        if method := re.fullmatch(r"Argument of `(\w+)`", heading):
            arguments[method[1]] = {code for code, _ in table}
        else:
            rows.update(table)
    assert set(rows) == members(cls)

    for code, text in rows.items():
        name, called, _ = code.partition("(")
        if called:
            assert unexplained(getattr(cls, name), code_words(text) | arguments.get(name, set())) == set(), name
    for name, listed in arguments.items():
        assert listed <= {each.name for each in parameters(getattr(cls, name))}
