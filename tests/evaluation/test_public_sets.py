"""Loading opens no picture, so empty files stand in for the photographs."""

import shutil

import pytest

from gridsearch_core import InputError
from gridsearch_core.evaluation import Query, Truth, load_set

ANNOTATIONS = """\
Adidas_0\tAdidas\t00000001.jpg\tlogo\t1\t0\t0\t10\t10
Adidas_1\tAdidas\t00000001.jpg\tlogo\t1\t0\t0\t50\t50
Adidas_2\tAdidas\t00000003.jpg\tlogo\t1\t0\t0\t20\t20
Adidas_3\tAdidas\t00000002.jpg\tlogo\t1\t5\t5\t25\t25
Adidas_4\tAdidas\t00000004.jpg\tlogo\t1\t0\t0\t9\t9
Adidas_5\tAdidas\t00000005.jpg\tlogo\t1\t300\t0\t30\t20
Adidas_6\tAdidas\t00000006.jpg\tlogo\t0\t0\t0\t90\t90
Adidas_7\tAdidas\t00000099.jpg\tlogo\t1\t0\t0\t99\t99
"""


def add_photographs(folder, stems):
    folder.mkdir(exist_ok=True)
    for stem in stems:
        (folder / f"{stem}.jpg").touch()


@pytest.fixture
def belgalogos(tmp_path):
    (tmp_path / "qset3_internal_and_local.gt").write_text(ANNOTATIONS)
    add_photographs(tmp_path, [f"{number:08}" for number in range(1, 8)])
    return tmp_path


@pytest.fixture
def oxford(tmp_path):
    for name, image in (("gate_1", "gate_000001"), ("gate_2", "gate_000009")):
        lists = {"query": f"oxc1_{image} 1.5 2 30 40", "good": "gate_000001\ngate_000009", "ok": "gate_000002"}
        for kind, text in (lists | {"junk": "town_000003"}).items():
            (tmp_path / f"{name}_{kind}.txt").write_text(text + "\n")
    add_photographs(tmp_path / "jpg", ["gate_000001", "gate_000002", "town_000003", "town_000004", "crop"])
    return tmp_path


def test_belgalogos_queries_are_the_largest_clear_instances(belgalogos):
    dataset = load_set(belgalogos)
    assert dataset.queries == [
        Query("Adidas-1", "Adidas", "00000001.jpg", (0, 0, 50, 50)),
        Query("Adidas-2", "Adidas", "00000002.jpg", (5, 5, 25, 25)),
        Query("Adidas-3", "Adidas", "00000003.jpg", (0, 0, 20, 20)),
    ]
    assert len(dataset.images) == 7
    assert dataset.truth["Adidas"].right["00000005.jpg"] == []
    assert dataset.truth["Adidas"].junk == {"00000006.jpg"}
    assert dataset.notes[:2] == [
        "Annotated photographs that are not in the folder are left out: 00000099.",
        "True boxes that end before they start are left out: Adidas_5.",
    ]


def test_belgalogos_uses_its_own_queries_if_they_are_there(belgalogos):
    (belgalogos / "qset1_internal.qry").write_text(
        "Addidas1 00000004.jpg 1 2 8 9\nAddidas2 00000099.jpg 1 2 8 9\nOther1 00000001.jpg 1 2 8 9\n"
    )
    dataset = load_set(belgalogos)
    assert dataset.queries == [Query("Addidas1", "Adidas", "00000004.jpg", (1, 2, 8, 9))]
    assert "Queries whose photograph is not in the folder are left out: Addidas2." in dataset.notes
    assert "Queries for a logo that has no annotations are left out: Other1." in dataset.notes


@pytest.mark.parametrize(
    ("line", "cause"), [("A_8 A 00000001.jpg logo 1 0 0", "expected"), ("A_8 A 1.jpg logo 2 0 0 9 9", "the fifth")]
)
def test_a_bad_annotation_names_its_line(belgalogos, line, cause):
    (belgalogos / "qset3_internal_and_local.gt").write_text(ANNOTATIONS + line)
    with pytest.raises(InputError, match=f"local.gt, line 9: {cause}"):
        load_set(belgalogos)


def test_part_of_oxford_says_what_is_left_out(oxford):
    dataset = load_set(oxford)
    assert dataset.queries == [Query("gate_1", "gate_1", "jpg/gate_000001.jpg", (1.5, 2, 30, 40))]
    assert dataset.truth_for(dataset.queries[0]) == Truth(
        {"jpg/gate_000002.jpg": []}, {"jpg/gate_000001.jpg", "jpg/town_000003.jpg"}
    )
    assert len(dataset.images) == 4
    assert dataset.notes == [
        "Annotated photographs that are not in the folder are left out: gate_000009.",
        "Queries whose photograph is not in the folder are left out: gate_2.",
        "Pictures not named like those of Oxford Buildings are left out: jpg/crop.jpg.",
    ]


def test_photographs_must_be_there_once(oxford):
    add_photographs(oxford / "copy", ["gate_000002"])
    with pytest.raises(InputError, match=r"twice, as copy/gate_000002\.jpg and jpg/gate_000002\.jpg"):
        load_set(oxford)
    for name in ("copy", "jpg"):
        shutil.rmtree(oxford / name)
    with pytest.raises(InputError, match="has the truth of Oxford Buildings but no photograph"):
        load_set(oxford)


def test_the_real_belgalogos_annotations(data, tmp_path):
    path = data / "belgalogos-truth" / "qset3_internal_and_local.gt"
    shutil.copy(path, tmp_path)
    rows = [line.split() for line in path.read_text().splitlines()]
    add_photographs(tmp_path / "images", {row[2].removesuffix(".jpg") for row in rows})
    dataset = load_set(tmp_path)
    assert len(dataset.truth) == len({query.label for query in dataset.queries}) == 37
    assert {(logo, image) for logo, truth in dataset.truth.items() for image in truth.right} == {
        (row[1], f"images/{row[2]}") for row in rows if row[4] == "1"
    }
    assert sum(len(boxes) for truth in dataset.truth.values() for boxes in truth.right.values()) == 2650
    assert all(query.box in dataset.truth[query.label].right[query.image] for query in dataset.queries)


def test_the_real_oxford_lists(data, tmp_path):
    lists = tmp_path / "gt"
    lists.symlink_to(data / "oxford-truth")
    members = [path for path in lists.iterdir() if not path.name.endswith("_query.txt")]
    add_photographs(tmp_path / "oxbuild_images", {stem for path in members for stem in path.read_text().split()})
    dataset = load_set(tmp_path)
    assert (len(dataset.queries), dataset.notes) == (55, [])
    assert all(query.image in dataset.truth[query.label].right for query in dataset.queries)
    assert len(dataset.truth["all_souls_1"].right) == 78
