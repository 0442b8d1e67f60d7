import json
import math
from collections import Counter

import cv2
import numpy as np
import pytest
from gridsearch_plugins.lib.matching.place_views import PlaceViews, learn_views
from gridsearch_plugins.rerankers import view_suggestion
from gridsearch_plugins.rerankers.view_suggestion import ViewSuggestion, turn_votes
from PIL import Image
from typer.testing import CliRunner

from gridsearch_core import Index, PluginError
from gridsearch_core.cli import app
from gridsearch_core.testing import check_reranker

ANGLES = (0, 90, 180, 270)
RICH = {"mill": 90, "gate": 270, "well": 0}
PIPELINE = {"extends": "hash-bits", "index": {"size": 192}, "search": {"min_size": 192}}


def suggesting(**options):
    return {"search": {"rerankers": ["verification", {"use": "view_suggestion", "directions": 4, **options}]}}


def view(place, angle):
    """Texture of its own, which fills the picture at the place's rich angle and only the middle at the others."""
    noise = np.random.default_rng([list(RICH).index(place), angle]).integers(256, size=(32, 32, 3), dtype=np.uint8)
    pixels = cv2.resize(noise, (192, 192), interpolation=cv2.INTER_CUBIC)
    if angle != RICH[place]:
        pixels[:56] = pixels[-56:] = 128
    return pixels


@pytest.fixture
def index(tmp_path):
    with Index.create(tmp_path / "index", PIPELINE, threads=1) as index:
        for place in RICH:
            for angle in ANGLES:
                index.add_image(f"{place}-{angle}", view(place, angle), {"place": place, "angle": str(angle - 360)})
        yield index


@pytest.fixture
def learned(monkeypatch):
    """The arguments and result of each time that views are learned."""
    calls = []

    def recording(collection, field, *keys):
        calls.append((collection, field, views := learn_views(collection, field, *keys)))
        return views

    monkeypatch.setattr(view_suggestion, "learn_views", recording)
    return calls


def test_the_turn_leads_to_the_distinctive_view_and_the_order_stays(index):
    for place, angle, turn in ("mill", 0, 90), ("mill", 180, -90), ("gate", 90, 180), ("well", 270, 90):
        hits = index.search(view(place, angle), config=suggesting(places=1))
        assert hits[0].notes == {"angle": angle, "turn": turn}
        assert not any(hit.notes for hit in hits[1:])
        assert [hit.id for hit in hits] == [hit.id for hit in index.search(view(place, angle))]


def test_learning_follows_the_definitions(index, learned):
    index.add_image("unlabelled", view("mill", 0))
    index.search(view("mill", 0), config=suggesting())
    ((collection, field, views),) = learned
    bags = {}
    for picture in collection:
        if labels := collection.metadata(picture):
            rows = np.arange(field.row_counts[picture])
            bag = set(field.terms(np.full_like(rows, picture), rows).tolist())
            bags[picture, labels["place"], int(labels["angle"]) % 360 // 90] = bag
    places_with = Counter(term for _, term in {(key[1], term) for key, bag in bags.items() for term in bag})
    for (picture, _, direction), bag in bags.items():
        expected = sum(math.log(3 / places_with[term]) for term in bag)
        assert views.distinctiveness[views.place[picture], direction] == pytest.approx(expected)

    asked, odds = sorted(places_with)[::40], []
    for direction in range(4):
        seen = Counter(term for key, bag in bags.items() if key[2] == direction for term in bag)
        logs = [math.log((seen[term] + 1) / (seen.total() + len(places_with))) for term in asked]
        odds.append(math.exp(sum(logs) / math.sqrt(len(logs))))
    assert views.classify(np.array([*asked, 2**31])) == pytest.approx(np.array(odds) / sum(odds), rel=1e-3)


def test_views_are_learned_once_a_commit_whatever_the_filter(index, learned):
    index.search(view("mill", 0), where={"angle": "-360"}, config=suggesting())
    assert index.search(view("mill", 0), config=suggesting(places=1))[0].notes["turn"] == 90
    assert len(learned) == 1
    index.remove(["mill-90"])
    assert index.search(view("mill", 0), config=suggesting(places=1))[0].notes["turn"] in (180, -90)
    assert [np.isfinite(views.distinctiveness).sum() for *_, views in learned] == [12, 11]


def test_each_predictor_follows_its_own_evidence():
    likelihood = np.log([[0.01, 0.01, 0.01, 0.97]])
    views = PlaceViews(np.array([1, 1, 0, 2]), np.array([2, 0, 1, 1]), np.zeros((3, 4)), np.array([7]), likelihood)

    def beliefs(predictor):
        return ViewSuggestion(directions=4, places=2, predictor=predictor).beliefs(views, np.arange(4), np.array([7]))

    places, matching = beliefs("matching")
    assert places.tolist() == [1, 0]
    assert matching == pytest.approx(0.8 * np.array([[1 / 3, 0, 2 / 3, 0], [0, 1, 0, 0]]) + 0.05)
    assert beliefs("classifier")[1] == pytest.approx(np.exp(likelihood).repeat(2, axis=0))
    product = matching * np.exp(likelihood)
    assert beliefs("both")[1] == pytest.approx(product / product.sum(axis=1, keepdims=True))


def test_places_vote_for_the_turn_to_their_best_other_view():
    distinctiveness = np.array([[1, 9, 2, 3], [1, 2, 3, 9], [9, 1, 5, 2], [4, -np.inf, -np.inf, -np.inf]])
    assert turn_votes(distinctiveness, np.eye(4)[[0, 2, 0, 0]]).tolist() == [0, 2, 1, 0]


def test_missing_metadata_gives_no_notes_and_wrong_metadata_is_named(index):
    assert index.search(view("mill", 0), config=suggesting(place_key="site"))[0].notes == {}
    index.add_image("odd", view("mill", 0), {"place": "mill", "angle": "north"})
    with pytest.raises(PluginError, match="'angle' of odd must be a number of degrees, not 'north'"):
        index.search(view("mill", 0), config=suggesting())


def test_the_command_shows_notes_only_where_there_are_some(index, tmp_path):
    Image.fromarray(view("mill", 0)).save(photo := tmp_path / "photo.png")
    (config := tmp_path / "turn.yaml").write_text(json.dumps(suggesting(places=1)))

    def search(*options):
        return CliRunner().invoke(app, ["search", str(photo), "--index", str(index.path), *options]).stdout

    first, *others = json.loads(search("--config", str(config), "--json"))["hits"]
    assert first["notes"] == {"angle": 0, "turn": 90}
    assert not any("notes" in hit for hit in others)
    assert "turn=90" in search("--config", str(config))
    assert "mill-0" in (plain := search())
    assert "Notes" not in plain


def test_it_keeps_the_contract_of_a_reranker():
    check_reranker(ViewSuggestion, metadata=[{"place": place, "angle": angle} for angle in ANGLES for place in RICH])
