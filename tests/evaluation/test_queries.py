import itertools

from gridsearch_core import Hit, QueryError, SearchResult
from gridsearch_core.evaluation import Answer, EvaluationSet, Query, Truth, run_queries, score

BOX = (0, 0, 10, 10)


class ScriptedIndex:
    """Ranks the same pictures for every query, and finds no features in blank.jpg."""

    def __init__(self, paths):
        self.hits = [Hit(str(path.resolve()), 1, BOX, True, 1, (10, 10)) for path in paths]
        self.asked = []

    def search(self, query, *, box, top, config):
        self.asked.append((query.name, box, config))
        if query.name == "blank.jpg":
            raise QueryError("No features.")
        return SearchResult(self.hits[:top], {"extract": 0.25})


def test_the_search_goes_deep_enough_for_every_figure(tmp_path):
    images = [f"{number}.jpg" for number in range(300)]
    right = {image: [] for image in images[31:50]} | {image: [BOX] for image in images[50:150]}
    dataset = EvaluationSet(tmp_path, images, [Query("q", "a", "0.jpg")], {"a": Truth(right, set(images[1:31]))})
    run = run_queries(ScriptedIndex(dataset.paths), dataset)
    figures = score(dataset, run.answers)
    assert (figures["map"], figures["box_map"]) == (1, 1)


def test_a_query_without_features_is_listed_and_the_warm_up_is_not_timed(tmp_path, monkeypatch):
    monkeypatch.setattr("gridsearch_core.evaluation.queries.perf_counter", itertools.count().__next__)
    dataset = EvaluationSet(tmp_path, ["a.jpg"], [Query("p", "a", "blank.jpg"), Query("q", "a", "q.jpg", BOX)], {})
    index = ScriptedIndex(dataset.paths)
    run = run_queries(index, dataset, "paper")
    assert index.asked == [("blank.jpg", None, "paper"), ("q.jpg", BOX, "paper")] * 2
    assert run.answers == {"q": [Answer("a.jpg", BOX, True)]}
    assert run.unanswered == {"p": "No features."}
    assert (run.search_seconds, run.end_to_end_seconds) == ({"q": 0.75}, {"q": 1})


def test_hits_on_linked_pictures_get_the_sets_names(tmp_path):
    for name in ("a.jpg", "b.jpg"):
        (tmp_path / name).symlink_to(tmp_path / "real.jpg")
    dataset = EvaluationSet(tmp_path, ["a.jpg", "b.jpg"], [Query("q", "a", "q.jpg")], {})
    run = run_queries(ScriptedIndex([tmp_path / "real.jpg"]), dataset)
    assert [answer.image for answer in run.answers["q"]] == ["a.jpg", "b.jpg"]
