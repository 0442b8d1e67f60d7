import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn
from server.clients import BEARER, TOKEN
from toys import with_words

from gridsearch_core.server import Limits, create_app
from gridsearch_core.server.serve import listen, url_of


@pytest.fixture
def index(toy_index):
    index = toy_index()
    for name, shop, words in (("a", "north", (1, 2, 3)), ("b", "south", (1, 2)), ("c", "north", (9,))):
        index.add_image(name, with_words(*words), {"shop": shop})
    return index


@pytest.fixture
def serve():
    """Runs an index or an application on a free loopback port, and returns a client of it."""
    running = []

    def start(index=None, *, app=None, token=None, writable=False, hosts=(), **limits):
        app = app or create_app(index, token=token, writable=writable, hosts=hosts, limits=Limits(**limits))
        listener = stack.enter_context(listen("127.0.0.1", 0, has_token=False))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=5))
        running.append((server, thread := threading.Thread(target=server.run, args=([listener],))))
        thread.start()
        pool = httpx.Limits(max_connections=None)
        # Loading the system's certificates would take longer than most tests.
        client = httpx.Client(base_url=url_of(listener), timeout=60, limits=pool, trust_env=False, verify=False)
        return stack.enter_context(client)

    with ExitStack() as stack:
        yield start
        for server, _ in running:
            server.should_exit = True
        for _, thread in running:
            thread.join()


@pytest.fixture
def client(serve, index):
    return serve(index)


@pytest.fixture
def writer(serve, index):
    client = serve(index, token=TOKEN, writable=True)
    client.headers.update(BEARER)
    return client
