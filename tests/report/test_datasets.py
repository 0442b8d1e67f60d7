import json
import shutil
from dataclasses import replace
from pathlib import Path

import bundles
import cv2
import films
import globox
import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO

from gridsearch_core import Hit, InputError, Skipped
from gridsearch_core.input.files import files_under
from gridsearch_core.report.dataset_pictures import file_names
from gridsearch_core.report.datasets import write_coco, write_crops, write_yolo
from gridsearch_core.report.export import to_coco

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

BOX = (16, 8, 48, 24)
MARKED = np.zeros((64, 96, 3), np.uint8)
MARKED[8:24, 16:48] = 255


def hits_in(index):
    places = ("video", "time", "file", "page", "member")
    return [
        Hit(each.id, 1, BOX, True, 0.9, each.size, **{name: getattr(each, name) for name in places})
        for each in index.pictures().pictures
    ]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_marked(file, box):
    """In both libraries, of which only OpenCV turns a picture as its EXIF says."""
    for grey in (np.asarray(Image.open(file).convert("L")), cv2.imdecode(np.fromfile(file, np.uint8), 0)):
        rows, columns = np.nonzero(grey > 128)
        assert (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1) == pytest.approx(box, abs=0.01), file


@pytest.fixture
def root(tmp_path):
    bundles.write(tmp_path / "photos/a.png", bundles.png(MARKED))
    return tmp_path / "photos"


@pytest.fixture
def index(toy_index, root):
    index = toy_index()
    index.add(root)
    return index


@pytest.fixture
def mixed(index, root):
    """Thirteen pictures of all kinds, which all show MARKED."""
    image, exif = Image.fromarray(MARKED), Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(root / "turned.jpg", exif=exif)
    image.convert("CMYK").save(root / "a.jpg")
    image.save(root / "a.b.avif", quality=100)
    image.save(root / "wrong.png", "JPEG")
    for name in ("images/a.png", "images__a.png", "it's #1 é.png"):
        bundles.write(root / name, bundles.png(MARKED))
    bundles.write(root / "scan.tif", bundles.tiff([MARKED, MARKED]))
    shutil.make_archive(root / "box", "zip", root / "images")
    films.write_video(root / "film.mkv", [MARKED] * 3)
    index.add(root)
    index.add_image("../../out", MARKED)
    assert len(index) == 13
    return index


def test_a_yolo_reader_finds_the_boxes_on_the_pixels(mixed, root, tmp_path):
    before, out = contents(root), tmp_path / "set"
    assert write_yolo({"owl": [], "fox": hits_in(mixed)}, out, mixed) == []
    assert contents(root) == before
    assert yaml.safe_load((out / "data.yaml").read_bytes())["names"] == {0: "fox", 1: "owl"}
    files = list((out / "images").iterdir())
    assert len({file.stem.casefold() for file in files}) == len(list((out / "labels").iterdir())) == 13
    for file in files:
        assert Image.open(file).format == {".jpg": "JPEG", ".png": "PNG"}[file.suffix]
        label = out / "labels" / f"{file.stem}.txt"
        (box,) = globox.Annotation.from_yolo_v5(label, image_size=Image.open(file).size).boxes
        assert box.label == "0"
        assert_marked(file, box.ltrb)
    assert (out / "images/wrong.jpg").read_bytes() == before[Path("wrong.png")]
    assert {image["file_name"] for image in COCO(out / "coco.json").imgs.values()} == {file.name for file in files}


def test_pycocotools_finds_every_picture_from_the_root(mixed, root, tmp_path):
    assert write_coco({"fox": hits_in(mixed)}, tmp_path / "set.json", mixed, root=root) == []
    coco = COCO(tmp_path / "set.json")
    names = {image["source"]: image["file_name"] for image in coco.imgs.values()}
    assert len(set(names.values())) == 13
    assert names[str(root / "images/a.png")] == "images/a.png"
    assert names[str(root / "turned.jpg")] == "../set-pictures/turned.jpg"
    for annotation in coco.anns.values():
        assert_marked(root / coco.imgs[annotation["image_id"]]["file_name"], BOX)
        assert np.array_equal(coco.annToMask(annotation), MARKED[..., 0] // 255)

    write_coco({"fox": []}, tmp_path / "set.json", mixed, root=root)
    assert not (tmp_path / "set-pictures").exists()


def test_pycocotools_makes_masks_without_a_root(index, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(to_coco({"fox": hits_in(index)})))
    coco = COCO(tmp_path / "a.json")
    assert coco.annToMask(coco.anns[1]).sum() == coco.anns[1]["area"] == 32 * 16


def test_crops_are_the_boxes(mixed, tmp_path):
    hits = hits_in(mixed)
    write_crops({"../fox": hits, "Fox": hits[:1] * 2}, tmp_path / "crops", mixed)
    crops = [np.asarray(Image.open(file)) for file in (tmp_path / "crops").glob("*/*")]
    assert len(crops) == 15
    assert all(crop.shape == (16, 32, 3) and crop.mean() > 240 for crop in crops)


def test_boxes_are_cut_to_the_picture_and_guesses_left_out(index, tmp_path):
    (hit,) = hits_in(index)
    hits = [replace(hit, box=(-9, 32, 48, 99)), replace(hit, box=(96, 0, 99, 9)), replace(hit, match=False)]
    write_yolo({"fox": hits}, tmp_path / "set", index, root=tmp_path)
    assert (tmp_path / "set/labels/photos__a.txt").read_text() == "0 0.250000 0.750000 0.500000 0.500000\n"


def test_a_changed_file_is_never_given_the_old_boxes(index, root, tmp_path):
    (hit,) = hits_in(index)
    bundles.write(root / "a.png", bundles.png(MARKED[::-1, ::-1].copy()) + b" ")
    write_yolo({"fox": [hit]}, tmp_path / "set", index)
    assert_marked(tmp_path / "set/images/a.jpg", BOX)
    left_out = write_yolo({"fox": [replace(hit, changed=True)]}, tmp_path / "set", index)
    assert left_out == [Skipped(hit.id, "its file has changed")]
    assert list((tmp_path / "set").glob("*/*")) == []


def test_names_stay_text(index, tmp_path):
    names = sorted(["007", "1e3", "no", "a: [b] #c", 'say "hi"', "Škoda 写真", "*x", "long " * 40])
    write_yolo({name: [] for name in [*names, "語\n\udce9"]}, tmp_path / "set", index)
    read = yaml.safe_load((tmp_path / "set/data.yaml").read_bytes())["names"]
    assert list(read.values()) == [*names, r"語\n\udce9"]


def test_file_names_are_valid_and_distinct():
    wishes = ["a", "A", "a.", "é", "e\u0301", "..", "", "NUL", "a/b", "a\\b", "\udce9", "写" * 300, "x" + "写" * 300]
    names = file_names({wish: wish for wish in wishes}).values()
    assert len({name.casefold() for name in names}) == len(wishes)
    assert all(0 < len(name.encode()) < 130 and not set(name) & set("./\\") and name != "NUL" for name in names)


def test_a_later_export_keeps_the_numbers_and_no_label(index, tmp_path):
    out, hits = tmp_path / "set", hits_in(index)
    write_yolo({"owl": hits, "fox": []}, out, index, root=tmp_path)
    (out / "labels.cache").write_text("a trainer's")
    write_yolo({"ant": [], "owl": hits}, out, index)
    assert (out / "classes.txt").read_text().split() == ["fox", "owl", "ant"]
    assert [(file.name, file.read_text()[0]) for file in (out / "labels").iterdir()] == [("a.txt", "1")]
    write_yolo({"yak": hits}, out, index)
    assert (out / "classes.txt").read_text() == "yak\n"


@pytest.mark.parametrize("name", ["labels/a.txt", "data.yaml", "images/mine.jpg", "best.pt"])
def test_work_in_an_export_is_kept(index, tmp_path, name):
    write_yolo({"fox": hits_in(index)}, out := tmp_path / "set", index)
    (out / name).write_bytes((out / name).read_bytes().replace(b"0", b"1") if (out / name).exists() else b"mine")
    before = contents(out)
    with pytest.raises(InputError, match=f"{name} was added or edited"):
        write_yolo({"fox": []}, out, index)
    assert contents(out) == before


def test_an_interrupted_export_leaves_the_earlier_one(index, tmp_path):
    def stop(_):
        raise KeyboardInterrupt

    write_yolo({"fox": hits_in(index)}, tmp_path / "set", index)
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        write_yolo({"owl": hits_in(index)}, tmp_path / "set", index, progress=stop)
    assert contents(tmp_path) == before


def test_an_export_is_not_indexed_with_the_folder_around_it(index, root):
    write_yolo({"fox": hits_in(index)}, root / "set", index)
    assert files_under(root) == [root / "a.png"]
    assert root / "set/images/a.png" in files_under(root / "set")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--yolo", "photos"], "neither empty nor an earlier YOLO export"),
        (["--crops", "queries/crops"], "which is being read"),
        (["--yolo", "a.idx/set"], "which is being read"),
        (["--yolo", "photos/scene-01.jpg"], "that is a file"),
        (["--yolo", "absent/set"], "does not exist"),
        (["--yolo", "set", "--crops", "set/crops"], "of their own"),
        (["--yolo", "set", "--root", "queries"], "is not below the root"),
        (["--yolo", "set", "--root", "absent"], "is not a folder"),
        (["--root", "photos"], "goes with"),
    ],
)
def test_the_command_refuses_and_writes_nothing(gridsearch, scenes, scenes_index, photos, tmp_path, options, cause):
    shutil.copytree(scenes_index, "a.idx")
    bundles.write(Path("queries/volpek.png"), scenes.logos["volpek"].read_bytes())
    before = contents(tmp_path).keys()
    assert cause in gridsearch("search", "queries", "--index", "a.idx", *options).refusal
    assert contents(tmp_path).keys() == before


@pytest.mark.parametrize("command", ["single", "batch", "detect"])
def test_each_command_exports(gridsearch, scenes, scenes_index, command):
    logo = bundles.write(Path("queries/volpek.png"), scenes.logos["volpek"].read_bytes())
    scene = scenes.photos / "scene-01.jpg"
    given = {
        "single": ["search", logo, "--index", scenes_index],
        "batch": ["search", "queries", "--index", scenes_index],
        "detect": ["detect", scene, "--objects", "queries"],
    }[command]
    run = gridsearch(*given, "--yolo", "set", "--crops", "crops", "--coco", "a.json", "--root", scenes.photos)
    assert run.code == 0, run
    read = globox.AnnotationSet.from_yolo_v5(Path("set/labels"), image_folder=Path("set/images"))
    assert read[scene.name].boxes[0].ltrb == pytest.approx(scenes.truth["volpek"][str(scene)], abs=20)
    assert Path("set/images", scene.name).read_bytes() == scene.read_bytes()
    assert Path("crops/volpek/scene-01-1.jpg").exists()
    assert scene.name in {image["file_name"] for image in COCO("a.json").imgs.values()}
