import pytest

from gridsearch_core import InputError
from gridsearch_core.evaluation import Query, Truth, load_set

QUERIES = "query,label,image,x0,y0,x1,y1\nq1,fox,images/a.jpg,1,2,30,40\n"
TRUTH = "label,image,x0,y0,x1,y1,junk\nfox,images/b.jpg,5,6,70,80.5,0\n"


@pytest.fixture
def load(tmp_path):
    for name in ("images/a.jpg", "images/b.jpg", "images/more/c.png", "images/._a.jpg", "images/@eaDir/a.jpg", "q.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()

    def load(queries=QUERIES, truth=TRUTH):
        (tmp_path / "queries.csv").write_text(queries, encoding="utf-8")
        (tmp_path / "truth.csv").write_text(truth, encoding="utf-8")
        return load_set(tmp_path)

    return load


def test_a_set_is_read(load):
    dataset = load(QUERIES + "q2,owl,q.png,,,,\n", TRUTH + "fox,images/a.jpg,,,,,0\nfox,images/more/c.png,,,,,1\n")
    assert dataset.images == ["images/a.jpg", "images/b.jpg", "images/more/c.png"]
    assert dataset.queries == [Query("q1", "fox", "images/a.jpg", (1, 2, 30, 40)), Query("q2", "owl", "q.png")]
    assert dataset.truth == {
        "fox": Truth({"images/b.jpg": [(5, 6, 70, 80.5)], "images/a.jpg": []}, {"images/more/c.png"})
    }
    assert dataset.notes == ["Queries with no right answer in the collection test for false alarms: q2."]


def test_a_spreadsheets_spelling_gives_the_same_set(load, tmp_path):
    assert load() == load(
        f"Query;Label;Image;X0;Y0;X1;Y1\nq1;fox;{tmp_path.resolve()}/images/a.jpg;1,0;2;30;40\n",
        "label;image;x0;y0;x1;y1;junk\nfox;.\\images\\b.jpg;5;6;70;80,5;FALSE\n",
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("q2,fox,images/a.jpg,1,2,,", "the box lacks x1, y1"),
        ("q2,fox,images/a.jpg,30,2,1,40", "the box 30 2 1 40 is empty"),
        ("q2,fox,images/a.jpg,1,2,nan,40", "'nan' in the box"),
        ('q2,fox,images/a.jpg,1,2,"1,024",40', "'1,024' in the box"),
        ("q2,fox,images/z.jpg,,,,", "there is no file 'images/z.jpg'"),
        ("q1,fox,images/b.jpg,,,,", "an earlier query is also named 'q1'"),
        ("q2,Fox,images/b.jpg,,,,", "truth.csv spells the label 'Fox' as 'fox'"),
        ("q2,,images/b.jpg,,,,", "the column 'label' is empty"),
    ],
)
def test_a_bad_query_names_its_line(load, row, cause):
    with pytest.raises(InputError, match=f"queries.csv, line 3: {cause}"):
        load(queries=QUERIES + row)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("fox,images/a.jpg,,2,3,4,0", "the box lacks x0"),
        ("fox,a.jpg,,,,,0", "'a.jpg' is not in the collection, whose names look like 'images/a.jpg'"),
        ("fox,images/a.jpg,,,,,maybe", "junk is 'maybe'"),
    ],
)
def test_bad_truth_names_its_line(load, row, cause):
    with pytest.raises(InputError, match=f"truth.csv, line 3: {cause}"):
        load(truth=TRUTH + row)


def test_accents_match_however_they_are_composed(load, tmp_path):
    (tmp_path / "images" / "e\u0301.jpg").touch()
    dataset = load(
        QUERIES + "q2,\xe9,images/\xe9.jpg,,,,", TRUTH + "e\u0301,images/\xe9.jpg,,,,,0\n\xe9,images/a.jpg,,,,,0"
    )
    assert dataset.truth_for(dataset.queries[1]) == Truth({"images/a.jpg": []}, {"images/e\u0301.jpg"})


def test_a_label_that_no_query_has_is_noted(load):
    assert load(truth=TRUTH + "fox.,images/a.jpg,,,,,0").notes == [
        "Labels in truth.csv that no query has are left out: 'fox.'."
    ]


def test_a_set_needs_a_query(load):
    with pytest.raises(InputError, match="has no query"):
        load(queries=QUERIES.splitlines()[0])


def test_links_keep_their_names_and_loops_end(load, tmp_path):
    (tmp_path / "images" / "link.jpg").symlink_to(tmp_path / "q.png")
    (tmp_path / "images" / "more" / "up").symlink_to(tmp_path)
    (tmp_path / "images" / "more" / "back").symlink_to(tmp_path / "images")
    assert load().images == ["images/a.jpg", "images/b.jpg", "images/link.jpg", "images/more/c.png"]


def test_a_folder_that_is_no_set_says_what_is_missing(tmp_path):
    with pytest.raises(InputError, match="There is no folder"):
        load_set(tmp_path / "absent")
    with pytest.raises(InputError, match=r"is not a set: it has no queries\.csv"):
        load_set(tmp_path)
    (tmp_path / "truth.csv").write_text(TRUTH)
    with pytest.raises(InputError, match=r"There is no picture in .*images"):
        load_set(tmp_path)
