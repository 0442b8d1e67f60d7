"""A slow reranker that turns the order round, and that a test can watch and hold up."""

import json
from dataclasses import replace
from threading import Event
from types import SimpleNamespace
from typing import ClassVar

from toys import PIPELINE, plugin_of

from gridsearch_core.plugin import Reranker


def slow_plugin(folder, keeps=None):
    """Offers it as `slow`, and in the preset `patient` for toy indexes. It returns at most `keeps` hits.

    While `go` is clear, it stays at 1 of 2. `runs` has the length of each list that it was given.
    """
    watch = SimpleNamespace(runs=[], go=Event(), entered=Event(), left=Event())
    watch.go.set()

    class Slow(Reranker):
        is_slow: ClassVar[bool] = True

        def provides(self):
            return {"second thoughts"}

        def rerank(self, query, candidates, context):
            watch.runs.append(len(candidates))
            try:
                context.report(1, 2)
                watch.entered.set()
                while not watch.go.wait(0.01):
                    context.report(1, 2)
                context.report(2, 2)
            finally:
                watch.left.set()
            return [replace(one, score=-one.score, match=True) for one in reversed(candidates)][:keeps]

    preset = folder / "patient.yaml"
    preset.write_text(json.dumps({"extends": PIPELINE, "search": {"rerankers": ["slow"]}}), "utf-8")
    watch.plugins = [plugin_of("reranker", slow=Slow), plugin_of("preset", patient=preset)]
    return watch
