"""Polarity serves any two-way change of appearance that an extractor folds out. Here it swaps red and blue."""

from dataclasses import replace

import numpy as np
import toys

from gridsearch_core.plugin import Reranker

SEARCH = {"scorers": [{"use": "mutual_information", "field": "words"}], "rerankers": ["ransac", "note_swap"]}


class RedOrBlue(toys.Dots):
    def extract(self, pixels, mask, is_query):
        found = super().extract(np.maximum(pixels, pixels[..., ::-1]), mask, is_query)
        x, y = found.points.xy.astype(int).T
        return replace(found, points=replace(found.points, polarity=pixels[y, x, 2] > 0))


class NoteSwap(Reranker):
    def rerank(self, query, candidates, context):
        return [replace(each, notes={"swapped": each.swapped}) for each in candidates]


def test_the_pairs_of_one_fit_agree_on_whether_it_is_flipped(toy_index):
    red = toys.dotted(0, words=250)
    blue = red[..., ::-1].copy()
    pictures = {"red": red, "blue": blue, "half": np.vstack([red[:20], blue[20:]])}
    plugins = [toys.plugin_of("extractor", red_or_blue=RedOrBlue), toys.plugin_of("reranker", note_swap=NoteSwap)]
    index = toy_index(
        pictures, plugins=plugins, index={"features": {"dots": {"extractor": "red_or_blue"}}}, search=SEARCH
    )
    hits = {hit.id: hit for hit in index.search(red)}
    assert {name: hit.notes["swapped"] for name, hit in hits.items()} == {"red": False, "blue": True, "half": True}
    assert len(hits["red"].pairs) == len(hits["blue"].pairs) > 30
    assert hits["half"].pairs[:, 3].min() > 20
