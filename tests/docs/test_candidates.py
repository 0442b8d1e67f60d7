import pytest
from docs.pages import DOCS, blocks


def test_the_guide_verifies_what_annoy_picks(tmp_path, monkeypatch):
    pytest.importorskip("annoy")
    monkeypatch.chdir(tmp_path)
    program = "\n".join(text for language, text in blocks(DOCS / "guides/candidates.md") if language == "python")
    exec(compile(program, "candidates.md", "exec"), names := {})
    assert [hit.match for hit in names["hits"]] == [True, False, False, False]
