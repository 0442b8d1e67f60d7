"""Searches a second through `gridsearch serve`, against the bare API on as many threads as the server runs.

Each row sends the set's queries, as the bytes of their files, in the same order for `--seconds`. The server runs in its
own process on a copy of the index, and the clients share its cores. The writer adds a picture over HTTP, removes it,
and rests for a second. A request's time includes its wait behind the other clients.
"""

import os
import re
import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from time import perf_counter

import httpx
import numpy as np
from common import Row, kept_index, load, parser_for, positive, report

from gridsearch_core import Index, QueryError
from gridsearch_core.server import Limits


@contextmanager
def served(path: Path) -> Iterator[httpx.Client]:
    token = secrets.token_hex()
    command = [sys.executable, "-m", "gridsearch_core.cli", "serve", "--index", path, "--port", "0", "--writable"]
    environment = os.environ | {"GRIDSEARCH_TOKEN": token}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url, headers = re.search(r"http://\S+", server.stdout.readline())[0], {"Authorization": f"Bearer {token}"}
            pool = httpx.Limits(max_connections=None)
            with httpx.Client(base_url=url, headers=headers, timeout=120, limits=pool, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def succeeds(client: httpx.Client, method: str, route: str, **options: object) -> bool:
    with suppress(httpx.TransportError):
        return client.request(method, route, **options).is_success
    return False


def measure(search: Callable[[int], bool], clients: int, seconds: float) -> Row:
    numbers, start = count(), perf_counter()

    def keep_searching(_: int) -> list[tuple[bool, float]]:
        done = []
        while (before := perf_counter()) < start + seconds:
            done.append((search(next(numbers)), perf_counter() - before))
        return done

    with ThreadPoolExecutor(clients) as pool:
        answered, times = zip(
            *(each for done in pool.map(keep_searching, range(clients)) for each in done), strict=True
        )
    median, slow, slowest = (1000 * np.percentile(times, [50, 99, 100])).tolist()
    figures = {
        "searches": len(times),
        "failed": answered.count(False),
        "per_s": sum(answered) / (perf_counter() - start),
    }
    return {"clients": clients, **figures, "median_ms": median, "p99_ms": slow, "max_ms": slowest}


def keep_writing(client: httpx.Client, picture: bytes, stop: Event) -> list[bool]:
    answered = []
    while not stop.wait(1):
        answered.append(succeeds(client, "PUT", "/api/picture?id=new", files={"image": picture}))
        answered.append(succeeds(client, "DELETE", "/api/picture?id=new"))
    return answered


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--clients", type=positive, default=16)
    parser.add_argument("--seconds", type=positive, default=15, help="for each of the three rows")
    args = parser.parse_args()
    dataset = load(args, args.set)
    queries = [((dataset.folder / query.image).read_bytes(), query.box) for query in dataset.queries]

    def directly(number: int) -> bool:
        with suppress(QueryError):
            index.search(*queries[number % len(queries)], config=args.preset)
            return True
        return False

    def over_http(number: int) -> bool:
        picture, box = queries[number % len(queries)]
        fields = {"box": ",".join(map(str, box or ())), "config": args.preset}
        return succeeds(client, "POST", "/api/search", files={"image": picture}, data=fields)

    with TemporaryDirectory(dir=args.work) as folder:
        with kept_index(args, args.set, args.preset) as kept:
            kept.backup(folder)
        with Index.open(folder) as index, served(index.path) as client, ThreadPoolExecutor(1) as pool:
            for search in (directly, over_http):
                measure(search, 1, 1)  # loads the kernels and the index's pages
            rows = [{"through": "API", **measure(directly, Limits().running, args.seconds)}]
            rows.append({"through": "HTTP", **measure(over_http, args.clients, args.seconds)})
            writing = pool.submit(keep_writing, client, dataset.paths[0].read_bytes(), stop := Event())
            try:
                rows.append({"through": "HTTP, with a writer", **measure(over_http, args.clients, args.seconds)})
            finally:
                stop.set()
            rows[-1] |= {"writes": len(writing.result()), "failed_writes": writing.result().count(False)}
    report(args.work, f"serving-{args.set}", [row | {"of_api": row["per_s"] / rows[0]["per_s"]} for row in rows])


if __name__ == "__main__":
    main()
