"""A shard hands out nothing of its removed pictures."""

import numpy as np
import pytest
from toys import dotted

from gridsearch_core.remote.answerer import Answerer
from gridsearch_core.remote.client import RemoteSnapshot
from gridsearch_core.remote.messages import pack, unpack


class DirectLink:
    name = "shard"

    def __init__(self, index):
        self.answerer, self.sent = Answerer(index._pipeline, index._latest), b""

    def ask(self, head, arrays=None, bulk=False):
        answer = self.answerer.answer(pack(head, arrays))
        self.sent += answer
        return unpack(answer)

    def expect(self, is_sound):
        assert is_sound


@pytest.fixture
def index(toy_index):
    index = toy_index()
    index.add_image("a-secret", dotted(0), {"secret-key": "secret-value"})
    for seed in range(1, 9):
        index.add_image(f"kept-{seed}", dotted(seed))
    index.compact()
    return index


@pytest.mark.parametrize("change", ["remove", "remove and compact", "replace"])
def test_no_request_gives_a_removed_picture(index, change):
    segment = RemoteSnapshot.latest(link := DirectLink(index), None).segments[0]
    assert segment.entries[0].id == "a-secret"
    if change == "replace":
        index.add_image("a-secret", dotted(20))
    else:
        index.remove("a-secret")
    if "compact" in change:
        index.compact()
    link.sent, first = b"", np.arange(2)
    link.ask({"ask": "table", "file": segment.file})
    assert b"secret" not in link.sent
    assert b"kept-1" in link.sent
    starts, stops, postings, payload, _ = segment.lookup("words", np.arange(256))
    assert np.unique(postings >> 18).tolist() == list(range(1, 9))
    assert (stops - starts).sum() == len(payload) == 8 * 40
    for column in segment.starts:
        assert not segment.runs(column, first[:1]).any()
        assert segment.runs(column, first).any()
    assert (segment.take("term/words", first, 0 * first) > 0).tolist() == [False, True]
    assert not segment.payloads("words", np.zeros(40, int), np.arange(40)).any()
    assert [crop is None for crop in segment.crops(first, np.array([[0, 0, 50, 50]] * 2), 50, False)] == [True, False]


def test_a_searcher_follows_a_removal_that_comes_between_its_requests_or_is_undone(index):
    before = RemoteSnapshot.latest(link := DirectLink(index), None)
    index.remove("a-secret")
    overtaken = RemoteSnapshot(link, before.text, None)
    assert len(overtaken) == 8
    index.path.joinpath("gridsearch-manifest.json").write_bytes(before.text)
    assert RemoteSnapshot(link, before.text, overtaken).find("a-secret") == 0
