import csv
import json
import shlex
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from docs.pages import DOCS, blocks

from gridsearch_core import Hit, Index, InputError, SearchResult
from gridsearch_core.cli import since
from gridsearch_core.cli.since import added_since

GUIDE = [text for _, text in blocks(DOCS / "guides/batches.md") if text.startswith("gridsearch ")]
(WATCHLIST,) = (shlex.split(text)[1:] for text in GUIDE if "--since" in text)


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table))


@pytest.fixture
def furnished(gridsearch, scenes, scenes_index):
    shutil.copytree(scenes_index, "photos.idx")
    Path("logos").mkdir()
    shutil.copy(scenes.logos["volpek"], "logos")


def test_the_guides_commands_total_the_true_boxes(gridsearch, scenes, furnished):
    for command in GUIDE:
        assert gridsearch(*shlex.split(command)[1:]).code == 0
    boxes = scenes.truth["volpek"].values()
    area = sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in boxes) / len(boxes) / (800 * 600)
    for (row,) in map(rows, ("totals.csv", "today.csv")):
        assert (int(row["pictures"]), float(row["area"])) == (len(boxes), pytest.approx(area, rel=0.2))
    assert Path(rows("totals.csv")[0]["folder"]) == scenes.photos
    page = Path("today.html").read_text(encoding="utf-8")
    assert 0 < page.partition("Guesses to review")[2].count("<img") <= 8


def test_the_watchlist_reports_only_what_is_new(gridsearch, scenes, furnished, monkeypatch):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    monkeypatch.setattr(since, "datetime", type("Clock", (), {"now": lambda _: tomorrow}))
    run = gridsearch(*WATCHLIST)
    assert (run.code, run.err, rows("today.csv")[0]["pictures"]) == (0, "", "0")
    assert "Searched 0 pictures." in Path("today.html").read_text(encoding="utf-8")

    shutil.copy(next(iter(scenes.truth["volpek"])), "new.jpg")
    gridsearch("index", "new.jpg", "--index", "photos.idx")
    report = json.loads(gridsearch(*WATCHLIST, "--json", "--by", "added").out)
    assert (report["searched"], [Path(hit["id"]).name for hit in report["queries"][0]["hits"]]) == (1, ["new.jpg"])
    assert [row["pictures"] for row in report["by"] if row["added"]] == [1]


@pytest.mark.parametrize(("text", "hours"), [("90min", 1.5), (" 24H", 24), ("2 days ago", 48), ("1 week", 168)])
def test_a_time_ago(text, hours):
    start = datetime.fromisoformat(added_since(text, []).removeprefix("added>="))
    assert (datetime.now(UTC) - start) / timedelta(hours=1) == pytest.approx(hours, abs=0.1)


@pytest.mark.parametrize("text", ["", "24", "3600", "1m", "-1d", "03/04/2026", "1,5h"])
def test_an_unclear_time_is_refused(text):
    with pytest.raises(InputError, match="--since takes a time such as"):
        added_since(text, [])


def test_bad_options_are_refused_before_anything_is_written(gridsearch, furnished):
    search = ("search", "logos", "--index", "photos.idx", "--html", "a.html")
    Path("mine.csv").write_text("query,note\n")
    assert "Cannot total by 'evnt'" in gridsearch(*search, "--by", "evnt").refusal
    assert "would overwrite" in gridsearch(*search, "--totals", "mine.csv").refusal
    assert "of its own" in gridsearch(*search, "--totals", "a.html").refusal
    assert not Path("a.html").exists()


def test_one_searchs_page_has_the_true_count_and_a_picture_of_each(gridsearch, scenes, furnished, monkeypatch):
    hits = [Hit(f"{at}.jpg", 1, (10, 10, 20, 20), at < 170, 0.9, (800, 600)) for at in range(300)]
    with Index.open("photos.idx") as index:
        picture = index.preview(index.ids()[0], 32)
    monkeypatch.setattr(Index, "search", lambda *_, top, **__: SearchResult(hits[:top], {}, complete=top >= 170))
    monkeypatch.setattr(Index, "preview", lambda *_, **__: picture)
    gridsearch("search", "logos/volpek.png", "--index", "photos.idx", "--html", "a.html", "--csv", "a.csv")
    matches = Path("a.html").read_text(encoding="utf-8").partition('id="guesses"')[0]
    assert "<h1>Found in 170 pictures.</h1>" in matches
    assert matches.count("<figure>") + matches.count('loading="lazy"') == 170
    assert list(rows("a.csv")[0].items())[-2:] == [("width", "800"), ("height", "600")]
