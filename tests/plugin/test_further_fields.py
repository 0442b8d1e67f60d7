import pytest
from toys import Dots, dotted, plugin_of

from gridsearch_core import ConfigError
from gridsearch_core.plugin import Reranker

SECOND = {
    "features": {"more": {"extractor": "dots", "quantizer": "red"}},
    "fields": {"second": {"use": "visual_words", "features": "more", "cell": 8}},
}


def test_a_reranker_gets_the_fields_that_it_names(toy_index):
    seen = []

    class Reader(Reranker):
        reads: list[str]

        def further_fields(self):
            return set(self.reads)

        def rerank(self, query, candidates, context):
            seen.append((set(query.positives[0].rows), context.collection.fields["second"].extractor))
            return list(candidates)

    def search(*reads):
        index.search(dotted(0), config={"search": {"rerankers": [{"use": "reader", "reads": list(reads)}]}})
        return seen.pop()

    index = toy_index({"a": dotted(0)}, plugins=[plugin_of("reranker", reader=Reader)], index=SECOND)
    assert search() == ({"words"}, Dots())
    assert search("second") == ({"words", "second"}, Dots())
    with pytest.raises(ConfigError, match="third"):
        search("third")
