import csv
import io
import json
from dataclasses import replace

import pytest

from gridsearch_core import Hit
from gridsearch_core.report.export import to_coco, to_csv
from gridsearch_core.report.wording import clock

MATCH = Hit("found.jpg", -9.5, (10.2, 20, 110, 219.7), True, 0.98, (800, 600))
GUESS = Hit("perhaps.jpg", 1.25, (1, 2, 3, 4), False, 0.1, (800, 600))
FRAME = replace(MATCH, id="a.mp4#t=2.000", size=(640, 360), video="a.mp4", time=2.0, start=0.0, end=3.5)


def read(results, **dialect):
    text = to_csv(results).encode().decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), **dialect))


def test_a_row_for_each_hit():
    labelled = replace(MATCH, metadata={"id": "Zürich, 写真", "sale": False})
    assert to_csv({"fox": [labelled, GUESS], "none": [], "owl": [FRAME]}).split("\r\n") == [
        "\ufeffquery,rank,id,match,confidence,score,x0,y0,x1,y1,video,time,start,end,file,page,member,"
        "metadata.id,metadata.sale,is_query,changed,width,height",
        'fox,1,found.jpg,true,0.98,-9.5,10.2,20,110,219.7,,,,,,,,"Zürich, 写真",false,false,false,800,600',
        "fox,2,perhaps.jpg,false,0.1,1.25,1,2,3,4,,,,,,,,,,false,false,800,600",
        "owl,1,a.mp4#t=2.000,true,0.98,-9.5,10.2,20,110,219.7,a.mp4,2.0,0.0,3.5,,,,,,false,false,640,360",
        "",
    ]


@pytest.mark.parametrize(
    "text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "\uff1d1", "\t=1", "\r=1", 'a;"=1', "a;=1"]
)
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_is_a_formula(text, delimiter):
    hit = replace(FRAME, id=text, score=1.0, video=text, metadata={text: text, "tags": [text, text]})
    cells = [cell.strip() for row in read({text: [hit]}, delimiter=delimiter) for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@\uff1d"))] == []


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        (-3, "-3"),
        ("-3.5", "-3.5"),
        ("-3,5", "-3,5"),
        ("-1e-3", "-1e-3"),
        ("a-b", "a-b"),
        (["red", True, 3], "red, true, 3"),
        (["=A1", "b"], "'=A1, b"),
        ([], ""),
        ("=A1", "'=A1"),
        ("caf\udce9", r"caf\udce9"),
    ],
)
def test_numbers_stay_numbers_and_text_stays_readable(value, cell):
    assert read({"fox": [replace(MATCH, metadata={"key": value})]})[1][-5] == cell


def test_coco_has_each_picture_once_and_no_guess():
    flat = replace(MATCH, id="edge.jpg", box=(800, 0, 800, 9))
    coco = json.loads(json.dumps(to_coco({"fox": [MATCH, GUESS, flat], "none": [], "owl": [FRAME, MATCH]})))
    assert [(each["id"], each["name"]) for each in coco["categories"]] == [(1, "fox"), (2, "none"), (3, "owl")]
    assert coco["images"] == [
        {"id": 1, "file_name": "found.jpg", "width": 800, "height": 600},
        {"id": 2, "file_name": "a.mp4#t=2.000", "width": 640, "height": 360, "video": "a.mp4", "time": 2.0},
    ]
    links = [(each["id"], each["image_id"], each["category_id"]) for each in coco["annotations"]]
    assert links == [(1, 1, 1), (2, 2, 3), (3, 1, 3)]
    first = coco["annotations"][0]
    assert [first[key] for key in ("bbox", "area", "iscrowd", "score")] == [[10.2, 20, 99.8, 199.7], 19930.06, 0, 0.98]


def test_coco_takes_guesses_on_request():
    assert [each["score"] for each in to_coco({"fox": [MATCH, GUESS]}, guesses=True)["annotations"]] == [0.98, 0.1]


@pytest.mark.parametrize(("seconds", "text"), [(0, "0:00.0"), (62.5, "1:02.5"), (59.97, "1:00.0"), (3723, "1:02:03.0")])
def test_clock(seconds, text):
    assert clock(seconds) == text
