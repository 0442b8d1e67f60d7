from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from source_files import add_file, pdf, saved, served

from gridsearch_core import Index, PictureError, read_picture
from gridsearch_core.plugin import Reading

WIDE = "/MediaBox[0 0 720 360]"
RED_TOP_LEFT = "1 0 0 rg 0 180 360 180 re f"


def test_an_object_is_found_on_its_page_by_a_logo_in_a_pdf(scenes, tmp_path):
    pages = [Image.open(scenes.photos / f"scene-0{number}.jpg") for number in (4, 1)]
    logo = Image.fromarray(read_picture(scenes.photos.parent / "logos/volpek.png").pixels)
    (query := tmp_path / "logo.pdf").write_bytes(saved([logo, pages[0].copy()], "PDF"))
    with Index.create(tmp_path / "a.idx") as index:
        file, _ = add_file(index, "a.pdf", saved(pages, "PDF"))
        for given in (query, query.read_bytes()):
            assert [(hit.file, hit.page) for hit in index.search(given) if hit.match] == [(file, 2)]


@pytest.mark.parametrize("quarters", range(4))
def test_a_page_is_upright_on_white_paper(toy_index, quarters):
    file, _ = add_file(index := toy_index(), "a.pdf", pdf((f"{WIDE}/Rotate {90 * quarters}", RED_TOP_LEFT)))
    picture = index.preview(f"{file}#page=1", 1500)
    upright = np.rot90(picture.pixels, quarters)
    assert upright.shape == (750, 1500, 3)
    assert upright[[100, 100, 600], [100, 1400, 100]].tolist() == [[255, 0, 0], [255] * 3, [255] * 3]


@pytest.mark.parametrize(
    ("attributes", "size"),
    [
        ("/MediaBox[0 0 20 10]", (800, 400)),
        ("/MediaBox[0 0 1440000 14400]", (5000, 50)),
        ("/MediaBox[0 0 1440000 1]", (5000, 1)),
        (f"{WIDE}/CropBox[0 0 480 360]", (1000, 750)),
        ("/MediaBox[0 0 0 0]", (1275, 1650)),
    ],
)
def test_any_page_gets_a_workable_size(attributes, size):
    assert read_picture(pdf((attributes, ""))).size == size


@pytest.mark.parametrize("resolution", [72, 300, 600])
def test_a_scan_keeps_its_pixels(resolution):
    assert read_picture(saved([Image.new("L", (1200, 900))], "PDF", resolution=resolution)).size == (1200, 900)


def test_only_the_ink_of_a_query_counts():
    picture = read_picture(pdf((WIDE, RED_TOP_LEFT)))
    assert picture.mask.mean() == pytest.approx(0.25, abs=0.01)
    assert picture.pixels[100, 100].tolist() == [255, 0, 0]


def test_text_is_drawn_without_its_font():
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Unheard>>>>>>"
    assert read_picture(pdf((WIDE + font, "BT /F 200 Tf 20 99 Td (Hello) Tj ET"))).mask.mean() > 0.03


ENCRYPTION = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'11' * 32}>/U<{'22' * 32}>>>"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(pdf((WIDE, ""), trailer=ENCRYPTION), "it is encrypted"), (b"%PDF-1.7\n", "the PDF is cut off or damaged")],
    ids=["encrypted", "cut"],
)
def test_refusal_gives_the_cause(toy_index, content, cause):
    assert add_file(toy_index(), "a.pdf", content)[1] == {"": cause}
    with pytest.raises(PictureError, match=f"^Cannot read logo: {cause}"):
        read_picture(content, name="logo")


def test_a_damaged_page_is_skipped_and_the_next_is_read(toy_index):
    content = pdf(*[(WIDE, "")] * 3).replace(b" 5 0 R", b" 99 0 R")
    file, skipped = add_file(index := toy_index(), "a.pdf", content)
    assert skipped == {"#page=2": "the page is damaged"}
    assert sorted(index.ids()) == [f"{file}#page=1", f"{file}#page=3"]


def test_too_many_pages_are_refused_before_any_is_drawn(toy_index):
    _, skipped = add_file(toy_index(), "a.pdf", pdf(*[(WIDE, "")] * (Reading.MAX_PAGES + 1)))
    assert skipped == {"": "it has too many pages or frames; the limit is 20,000"}


def test_threads_can_draw_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert {picture.size for picture in pool.map(read_picture, [pdf((WIDE, RED_TOP_LEFT))] * 8)} == {(1500, 750)}


def test_drawing_reads_no_other_file_or_address(tmp_path):
    (tmp_path / "ink").write_text(RED_TOP_LEFT)
    with served(tmp_path) as (address, asked):
        for link in (f"({tmp_path}/ink)", f"<</FS/URL/F({address}/ink)>>"):
            page = f"{WIDE}/AA<</O<</S/URI/URI({address}/ink)>>>>", ""
            assert not read_picture(pdf(page).replace(b"/Length", f"/F{link}/Length".encode())).mask.any()
    assert asked == []
