import pytest

from gridsearch_core.base.errors import ConfigError
from gridsearch_core.input.yaml_files import MAX_YAML_BYTES, read_yaml

LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "my.yaml").write_bytes(text.encode(encoding))
        return read_yaml(tmp_path / "my.yaml")

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_and_line_ends(read, encoding, newline):
    assert read("---\na:\n  - é\n  - {b: 2}\n".replace("\n", newline), encoding) == {"a": ["é", {"b": 2}]}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("1e6", 1e6), ("-.5", -0.5), (".inf", float("inf")), ("010", 10), ("0x10", 16), ("1_000", 1000)],
        *[("true", True), ("FALSE", False), ("", None), ("~", None), ("'1'", "1"), ("!!str 1", "1")],
        *[(text, text) for text in ("no", "yes", "on", "2024-01-02", "1:30", "nan")],
    ],
)
def test_scalars(read, text, value):
    found = read(f"key: {text}")["key"]
    assert (found, type(found)) == (value, type(value))


def test_keys_are_text(read):
    assert read("1: a\ntrue: b") == {"1": "a", "true": "b"}


def test_aliases_are_copies_and_can_be_merged(read):
    found = read("a: &a {x: 1, y: 2}\nb: *a\nc: {y: 3, <<: *a}")
    assert found == {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 2}, "c": {"x": 1, "y": 3}}
    assert found["a"] is not found["b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n  b: 1\n  'b': 2", "line 3: the key 'b' is repeated from line 2"),
        ("a:\n\tb: 1", "line 2: .*tab"),
        ("# nothing", "line 1: .*mapping.*nothing"),
        ("\n- a", "line 2: .*mapping.*list"),
        ("a: [1\nb: 2", "line 2: .*from line 1"),
        ("a: 1\n---\nb: 2", "line 2: .*another document"),
        ("a: !!python/name:print", "line 1: the tag"),
        ("[a]: 1", "line 1: a key must be a name"),
        ("<<: 1", "line 1: .*only mappings"),
        ("a: &a [*a]", "32 levels"),
        pytest.param("a: " + "[" * 50_000, "32 levels", id="nesting"),
        pytest.param(LAUGHS, "10,000 values", id="aliases"),
        pytest.param("a: " + "9" * 5000, "too many digits", id="digits"),
        pytest.param("#" * (MAX_YAML_BYTES + 1), "limit is 1 MB", id="size"),
    ],
)
def test_refusal_names_the_file_and_the_cause(read, text, message):
    with pytest.raises(ConfigError, match=rf"my\.yaml.*{message}"):
        read(text)


def test_unreadable_files(read, tmp_path):
    with pytest.raises(ConfigError, match="save it as UTF-8"):
        read("a: café au lait", "cp1252")
    with pytest.raises(ConfigError, match=r"gone\.yaml: No such file"):
        read_yaml(tmp_path / "gone.yaml")
