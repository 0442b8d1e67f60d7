"""Four shards, as folders and as `gridsearch serve` processes on loopback, against the index that they were split from.

The servers share the searcher's cores. Traffic is the bodies of the requests and answers of one search.
"""

import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from common import Row, extracting_once, kept_index, load, median_ms, parser_for, positive, report

from gridsearch_core import Index, Shards
from gridsearch_core.evaluation import run_queries, score
from gridsearch_core.remote import client


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--shards", type=positive, default=4)
    args = parser.parse_args()
    dataset, sizes = load(args, args.set), []

    def pack(*parts: object) -> bytes:
        sizes.append(len(message := plain_pack(*parts)))
        return message

    def unpack(message: bytes) -> object:
        sizes.append(len(message))
        return plain_unpack(message)

    def measure(name: str, index: Index | Shards) -> Row:
        sizes.clear()
        run = run_queries(index, dataset, args.preset)
        searches = len(dataset.queries) + 1  # with the one that warms up
        figures = {key: value for key, value in score(dataset, run.answers).items() if key != "answered"}
        traffic = {"requests": len(sizes) / 2 / searches, "MB": sum(sizes) / 1e6 / searches} if sizes else {}
        return {"searched as": name, **figures, "median ms": median_ms(run.search_seconds), **traffic}

    plain_pack, plain_unpack = client.pack, client.unpack
    with ExitStack() as stack:
        stack.enter_context(extracting_once())
        stack.enter_context(patch.multiple(client, pack=pack, unpack=unpack))
        scratch = stack.enter_context(TemporaryDirectory(dir=args.work))
        whole = stack.enter_context(kept_index(args, args.set, args.preset))
        whole.split(folders := [Path(scratch, str(number)) for number in range(args.shards)])
        rows, urls = [measure("one index", whole), measure("folders", Shards.open(folders))], []
        for folder in folders:
            command = [sys.executable, "-m", "gridsearch_core.cli", "serve", "--index", folder, "--port", "0"]
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(server.terminate)
            urls.append(re.search(r"http://[\d.:]+", server.stdout.readline())[0])
        rows.append(measure("servers", stack.enter_context(Shards.open(urls))))
    report(args.work, f"shards-{args.set}-{args.preset}", rows)


if __name__ == "__main__":
    main()
