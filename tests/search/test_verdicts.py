"""What holds in every pipeline: the verdicts that examples give, the order, and whether `top` cut matches off."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import pytest
import toys
from bundles import tiff, write
from toys import with_words

from gridsearch_core import Index, Stored, search_batch
from gridsearch_core.plugin import Reranker

LEFT, RIGHT = (0, 0, 48, 64), (48, 0, 96, 64)
QUERY = with_words(1, 2, 3)


class ByName(Reranker):
    """Pictures named "yes" match, wherever they rank."""

    in_halves: bool = False
    drops_guesses: bool = False
    seen: ClassVar[list] = []

    def shortlist(self, collection):
        return 8

    def rerank(self, query, candidates, context):
        self.seen.append((len(candidates), len(query.positives), len(query.negatives)))
        verdicts = ["yes" in Path(context.collection.id(each.picture)).name for each in candidates]
        return [
            replace(each, box=box, match=match, confidence=0.7 if match else 0.2)
            for each, match in zip(candidates, verdicts, strict=True)
            for box in ((LEFT, RIGHT) if self.in_halves else (each.box,))
            if match or not self.drops_guesses
        ]


@pytest.fixture
def make(toy_index):
    def make(pictures=(), **options):
        ByName.seen.clear()
        plugin = toys.plugin_of("reranker", by_name=ByName)
        return toy_index(pictures, plugins=[plugin], search={"rerankers": [{"use": "by_name", **options}]})

    return make


THREE = {"no": with_words(1, 2, 3), "yes-1": with_words(1, 2), "yes-2": with_words(1), "apart": with_words(9)}


def verdicts(hits):
    return [(Path(hit.id).name, hit.confidence, hit.is_query) for hit in hits]


def crowd(matches, guesses=0):
    return {f"yes-{n}": QUERY for n in range(matches)} | {f"no-{n}": with_words(1) for n in range(guesses)}


def test_matches_come_first_before_top_cuts_and_scores_follow(make):
    index = make(THREE)
    assert toys.ranking(index.search(QUERY)) == [("yes-1", 2), ("yes-2", 1), ("no", 1)]
    assert [hit.id for hit in index.search(QUERY, top=2)] == ["yes-1", "yes-2"]


def test_a_negative_is_no_match_and_comes_last(make):
    hits = make(THREE).search(QUERY, negatives=[Stored("yes-1")])
    assert verdicts(hits) == [("yes-2", 0.7, False), ("no", 0.2, False), ("yes-1", 0, False)]
    assert [hit.match for hit in hits] == [True, False, False]


def test_a_positive_is_a_match_and_the_query_s_own(make):
    hits = make(THREE).search([QUERY, Stored("no"), Stored("yes-2")])
    assert verdicts(hits) == [("no", 1, True), ("yes-1", 0.7, False), ("yes-2", 1, True)]
    assert all(hit.match for hit in hits) and hits.to_json()["hits"][0]["is_query"] is True


def test_a_missed_positive_has_the_best_score_whatever_top_is(make):
    index = make(THREE | {"blank": with_words()}, drops_guesses=True)
    first, all_hits = (index.search([QUERY, Stored("blank")], top=top) for top in (1, 20))
    assert first[0].id == "blank" and first[0].score == all_hits[0].score == all_hits[1].score == 2


def test_a_positive_that_was_missed_is_added_if_the_filter_allows(make):
    index = make(THREE, drops_guesses=True)
    index.set_metadata({"yes-1": {"shop": "north"}})
    examples = [QUERY, (Stored("no"), LEFT)]
    added = index.search(examples, score_maps=True)[0]
    assert (added.id, added.box, added.match, added.is_query, added.example) == ("no", LEFT, True, True, 1)
    assert added.score_map.values.sum() == 3
    assert [hit.id for hit in index.search(examples, where={"shop": "north"})] == ["yes-1"]


def test_an_example_concerns_only_its_place(make):
    index = make({"yes": QUERY, "no": QUERY}, in_halves=True)

    def matches(*examples, **options):
        return [(hit.id, hit.box) for hit in index.search([QUERY, *examples], **options) if hit.match]

    assert matches(negatives=[(Stored("yes"), (2, 2, 50, 60))]) == [("yes", RIGHT)]
    assert matches(negatives=[Stored("yes")], instances=2) == []
    assert matches((Stored("no"), RIGHT), instances=2) == [("no", RIGHT), ("yes", LEFT), ("yes", RIGHT)]
    assert matches((Stored("yes"), RIGHT)) == [("yes", RIGHT)]
    assert matches((Stored("yes"), LEFT), negatives=[Stored("yes")], instances=2) == [("yes", LEFT)]
    assert matches((Stored("yes"), LEFT), negatives=[(Stored("yes"), LEFT)], instances=2) == [("yes", RIGHT)]


def test_a_file_goes_by_its_content_and_only_its_own_path_is_the_query(make, tmp_path):
    index = make()
    own, twin = toys.write_files(tmp_path / "files", {"a.png": QUERY, "b.png": QUERY})
    index.add([own, twin])
    (link := tmp_path / "link.png").symlink_to(own)
    for example in (own, link, Stored(own)):
        assert sorted(verdicts(index.search(example))) == [("a.png", 1, True), ("b.png", 1, False)]
    for example in (shutil.copy(own, tmp_path), Path(own).read_bytes()):
        assert sorted(verdicts(index.search(example))) == [("a.png", 1, False), ("b.png", 1, False)]
        assert [hit.confidence for hit in index.search(QUERY, negatives=[example])] == [0, 0]
    toys.write_files(tmp_path / "files", {"a.png": with_words(1)})
    assert not any(hit.match for hit in index.search(own))


def test_a_document_as_an_example_is_its_first_page(make, tmp_path):
    index = make()
    index.add(file := write(tmp_path / "a.tif", tiff([QUERY, with_words(1), with_words(2)])))
    assert [(hit.page, hit.is_query) for hit in index.search(file) if hit.match] == [(1, True)]
    assert [hit.page for hit in index.search(Stored(f"{file}#page=2")) if hit.match] == [2]


def test_an_example_counts_once_and_keeps_the_user_s_number(make, tmp_path):
    index = make(THREE, drops_guesses=True)
    (file,) = toys.write_files(tmp_path, {"query.png": with_words(1, 2)})
    hits = index.search([file, Path(file).read_bytes(), file, Stored("apart")], negatives=[QUERY, QUERY])
    assert ByName.seen == [(3, 2, 1)]
    assert [(hit.id, hit.example) for hit in hits] == [("apart", 3), ("yes-1", 0), ("yes-2", 0)]
    assert verdicts(index.search([file, Stored("yes-1")]))[0] == ("yes-1", 1, True)


def test_repeating_an_example_changes_nothing_in_the_default_pipeline(scenes, scenes_index):
    with Index.open(scenes_index) as index:
        assert index.search([scenes.logos["volpek"]] * 3) == index.search(scenes.logos["volpek"])


@pytest.mark.parametrize("drops_guesses", [False, True])
@pytest.mark.parametrize(
    ("matches", "top", "shortlists"),
    [(3, 2, [8]), (3, 3, [8]), (8, 5, [8]), (8, 8, [8, 32]), (9, 8, [8, 32]), (20, 20, [20, 80]), (40, 10, [10, 40])],
)
def test_complete_can_be_trusted_and_only_a_crowd_costs_another_pass(make, matches, top, shortlists, drops_guesses):
    hits = make(crowd(matches, 70), drops_guesses=drops_guesses).search(QUERY, top=top)
    assert (sum(hit.match for hit in hits), hits.complete) == (min(top, matches), matches <= top)
    assert hits.to_json()["complete"] is hits.complete
    assert [seen[0] for seen in ByName.seen] == shortlists


def test_a_batch_gets_every_match_and_does_not_count_its_own_picture(make, tmp_path):
    index = make(crowd(170))
    index.add(files := toys.write_files(tmp_path, {"own.png": QUERY}))
    finding = search_batch(index, {"object": files}).queries["object"]
    assert (len(finding.hits), finding.complete, finding.to_json()["pictures"]) == (171, True, 170)
    assert not search_batch(index, {"object": files}, top=170).queries["object"].complete
