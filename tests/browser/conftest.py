import os
import shutil
import threading
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn
from browser.reel import write_reel
from playwright.sync_api import expect, sync_playwright
from starlette.applications import Starlette
from starlette.routing import Mount

from gridsearch_core import Index
from gridsearch_core.demo import write_collection
from gridsearch_core.server import create_app
from gridsearch_core.server.serve import listen, url_of

# The first search of a fresh install compiles the kernels.
PATIENCE_MS = 120_000


@pytest.fixture(scope="package")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        (pytest.fail if os.environ.get("GRIDSEARCH_REQUIRE_ALL") else pytest.skip)("Chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture(scope="package")
def demo(browser, tmp_path_factory):
    """Volpek is in scenes 1, 5 and 8, and Marelune in 2, 5 and 7."""
    return write_collection(tmp_path_factory.mktemp("demo"), 8)


@pytest.fixture(scope="package")
def scenes(demo):
    files = sorted(demo.photos.iterdir())
    with Index.create(demo.photos.with_suffix(".idx"), "fast") as index:
        index.add(files, metadata={file: {"shop": "north" if n < 4 else "south"} for n, file in enumerate(files)})
        yield index


@pytest.fixture(scope="package")
def reels(demo, tmp_path_factory):
    """An index of one video in a format that browsers play, and in one that they do not; and the logo's true box."""
    folder = tmp_path_factory.mktemp("reels")
    write_reel(folder / "reel.avi", "MJPG")
    true_box = write_reel(folder / "reel.webm", "VP80")
    with Index.create(folder.with_suffix(".idx"), "fast") as index:
        index.add([folder, demo.photos])
        yield index, true_box


@contextmanager
def serving(app):
    with listen("127.0.0.1", 0, has_token=False) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def stack():
    """Closes an index only after its page, which may still be loading previews when a test ends."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def visit(browser, stack):
    """Serves an index below a path prefix and opens its page.

    Afterwards, no request may have left that prefix, and the console may hold no error but the `refusals` expected.
    """

    def visit(index, *, token=None, detector=None, refusals=(), **device):
        app = Starlette(routes=[Mount("/pictures/app", create_app(index, detector=detector, token=token))])
        origin = stack.enter_context(serving(app))
        base = f"{origin}pictures/app/"
        context = stack.enter_context(browser.new_context(reduced_motion="reduce", **device))
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()

        def check_message(message):
            if message.type == "error" and not any(f"status of {status}" in message.text for status in refusals):
                faults.append(message.text)

        def check_request(request):
            if not request.url.startswith((base, f"blob:{origin}")):
                faults.append(request.url)

        page.on("console", check_message)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", check_request)
        page.goto(base)
        return page

    faults = []
    yield visit
    stack.close()
    assert faults == []
