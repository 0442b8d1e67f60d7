"""A shard hands out nothing of its removed pictures."""

import pytest
import toys
from remote.test_faults import opened, url_of
from toys import dotted

from gridsearch_core import InputError, PictureError, Stored
from gridsearch_core.remote.answerer import Answerer
from gridsearch_core.search import questions


@pytest.mark.parametrize("change", ["remove", "replace"])
def test_no_answer_tells_of_a_removed_picture(toy_index, serve, monkeypatch, change):
    index, sent, answer = toy_index(), [], Answerer.answer
    index.add_image("a-secret", dotted(0), {"secret-key": "secret-value"})
    index.add_images((f"kept-{seed}", dotted(seed)) for seed in range(1, 9))
    index.compact()
    shards = opened([url_of(serve(index))])
    index.remove("a-secret") if change == "remove" else index.add_image("a-secret", toys.with_words(99))
    monkeypatch.setattr(Answerer, "answer", lambda own, ask: (sent.append(answer(own, ask)), sent[-1])[1])
    assert len(shards.search(dotted(0))) == 8
    assert not shards.info().metadata_keys and not shards.metadata_values("secret-key")
    assert b"secret" not in b"".join(sent) and b"kept-1" in b"".join(sent)
    assert shards.pictures().total == len(shards.ids()) == 8 + (change == "replace")
    assert b"secret-" not in b"".join(sent)
    if change == "remove":
        with pytest.raises(InputError, match="There is no picture"):
            shards.search(Stored("a-secret"))
        with pytest.raises(PictureError, match="removed"):
            shards._members().ask_all(questions.pixels, "a-secret", (1, 10), None, 0)
