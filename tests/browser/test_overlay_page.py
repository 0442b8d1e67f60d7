from pathlib import Path

from playwright.sync_api import expect


def test_the_slider_uncovers_the_first_picture(browser, demo, gridsearch):
    assert gridsearch("compare", demo.logos["volpek"], demo.photos / "scene-01.jpg", "--html", "a.html").code == 0
    with browser.new_page() as page:
        page.goto(Path("a.html").resolve().as_uri())
        warped = page.get_by_alt_text("laid over the second")
        expect(warped).to_have_css("clip-path", "inset(0px 50% 0px 0px)")
        page.get_by_role("slider").press("End")
        expect(warped).to_have_css("clip-path", "inset(0px 0% 0px 0px)")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
