import base64
import gzip

import pytest
import resvg
from gridsearch_plugins.sources import svg as svg_source
from PIL import Image
from source_files import add_file, saved, served, svg

from gridsearch_core import PictureError, QueryError, read_picture

CORNER = '<rect x="12" y="6" width="12" height="6" fill="red"/>'
PLAIN = svg(CORNER, 'viewBox="0 0 24 12"')
RED = saved([Image.new("RGB", (9, 9), "red")], "PNG")


def inked(source):
    """The share of the drawing that is not transparent."""
    return round(float(read_picture(source).mask.mean()), 2)


def as_data(content, kind):
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


@pytest.mark.parametrize(
    ("attributes", "size"),
    [
        ('viewBox="0,0,24,12"', (800, 400)),
        ('width="24" height="12"', (800, 400)),
        ("", (800, 400)),
        *[
            (f'viewBox="0 0 24 12" {stated}', size)
            for stated, size in {
                'width="100%" height="100%"': (800, 400),
                'width="0.3" height="0.15"': (800, 400),
                'width="0" height="0"': (800, 400),
                'height="600px"': (1200, 600),
                'width="10in" height="127mm"': (960, 480),
            }.items()
        ],
    ],
)
def test_the_whole_drawing_is_shown_whatever_its_size(attributes, size):
    picture = read_picture(svg(CORNER, attributes))
    assert (picture.size, picture.mask.mean(), picture.pixels[-1, -1].tolist()) == (size, 0.25, [255, 0, 0])


def test_a_huge_drawing_is_scaled_down():
    assert read_picture(svg("", 'width="1e7" height="1e5"')).size == (4000, 40)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(PLAIN),
        PLAIN.decode().encode("utf-16"),
        PLAIN.decode().encode("utf-8-sig"),
        '\n<?xml version="1.0" encoding="Shift_JIS"?><!-- 深 -->'.encode("shift_jis") + PLAIN,
        b"<!--" + b"licence " * 1000 + b"-->" + PLAIN,
        b'<!DOCTYPE svg [<!ENTITY ns "http://www.w3.org/2000/svg">]>' + PLAIN.replace(PLAIN[12:38], b"&ns;"),
        f'<svg viewBox="0 0 24 12"><defs><g id="a">{CORNER}</g></defs><use xlink:href="#a"/></svg>'.encode(),
    ],
    ids=["svgz", "utf-16", "bom", "shift-jis", "comment", "illustrator", "from-a-page"],
)
def test_a_drawing_is_known_by_its_content(content):
    assert inked(content) == 0.25


@pytest.mark.parametrize("has_fonts", [True, False])
@pytest.mark.parametrize("font", ["", 'font-family="Unheard"', 'style="font-family:sans-serif"', 'class="a"'])
def test_text_is_drawn_without_its_font(monkeypatch, font, has_fonts):
    if not has_fonts:
        monkeypatch.setattr(resvg.usvg.Options, "load_system_fonts", lambda _: None)
    style = "<style>.a { font-family: 'Unheard Bold' !important }</style>"
    assert inked(svg(f'{style}<text y="70" font-size="70" {font}>Hello</text>')) > 0.05


def test_drawings_in_a_folder_are_indexed(toy_index, tmp_path):
    (folder := tmp_path / "logos").mkdir()
    (folder / "a.svg").write_bytes(PLAIN)
    (folder / "b.svgz").write_bytes(gzip.compress(PLAIN))
    (index := toy_index()).add(folder)
    assert sorted(index.ids()) == [str(folder / "a.svg"), str(folder / "b.svgz")]
    assert index.preview(folder / "b.svgz").size == (800, 400)


def test_an_embedded_picture_is_drawn():
    assert inked(svg(f'<image href="{as_data(RED, "png")}" width="100" height="100"/>')) == 0.5


def test_drawing_reads_no_other_file_or_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("data:", "#a"):
        (tmp_path / name).mkdir()
    (tmp_path / "red.png").write_bytes(RED)
    (tmp_path / "red.svg").write_bytes(svg(f'<g id="a">{CORNER}</g>'))
    (tmp_path / "red.xml").write_text(CORNER)
    with served(tmp_path) as (address, asked):
        for folder in ("", f"{tmp_path}/", f"file://{tmp_path}/", f"{address}/", "data:/../", "#a/../"):
            image = f'<image href="{folder}red.png" width="99" height="99"/>'
            uses = [
                image,
                image.replace("href", "xlink:href"),
                f'<image href="{as_data(svg(image), "svg+xml")}" width="99" height="99"/>',
                f'<filter id="f"><feImage href="{folder}red.png"/></filter>',
                '<rect width="99" height="99" filter="url(#f)"/>',
                f'<use href="{folder}red.svg#a"/><style>@import url({folder}red.css);</style>',
            ]
            (file := tmp_path / "logo.svg").write_bytes(svg("".join(uses)))
            assert not read_picture(file).mask.any()
            with pytest.raises(PictureError, match="undefined entity"):
                read_picture(f'<!DOCTYPE svg [<!ENTITY a SYSTEM "{folder}red.xml">]>'.encode() + svg("&a;"))
    assert asked == []


ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLAIN[:-9], "cut off or damaged"),
        (gzip.compress(PLAIN)[:-20], "cut off or damaged"),
        (b"<html>Not found</html>", "not an SVG drawing"),
        (svg("", 'xmlns:a="b"').replace(b"2000/svg", b"other"), "not valid"),
        (f'<!DOCTYPE svg [<!ENTITY e0 "ha">{ENTITIES}]>'.encode() + svg("&e9;"), "amplification"),
    ],
    ids=["cut", "cut-svgz", "html", "namespace", "entities"],
)
def test_refusal_gives_the_cause(toy_index, content, cause):
    assert cause in add_file(toy_index(), "a.svg", content)[1][""]


def test_the_limit_is_on_the_unpacked_size(monkeypatch):
    monkeypatch.setattr(svg_source, "_MAX_BYTES", 10_000)
    with pytest.raises(PictureError, match="too large"):
        read_picture(gzip.compress(svg(" " * 10_000)))


def test_an_empty_drawing_is_no_query(toy_index):
    with pytest.raises(QueryError, match="wholly transparent"):
        toy_index({"a": RED}).search(b"<svg/>")
