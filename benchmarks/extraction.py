"""CPU time of a query's decoding and feature extraction with `default`, on one core, against other checkouts.

Each checkout has a process of its own, and they take turns query by query. A checkout uses its own `default`.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from common import last_cores, load, parser_for, pinned, report

# It reads a picture and a box on each line, and answers with the seconds.
_TIMER = """
import ast, sys, time
from gridsearch_core.pipeline.config import load_pipeline
from gridsearch_core.pipeline.registry import Registry
try:
    from gridsearch_core.search.queries import extract_example
except ModuleNotFoundError:  # the release
    from gridsearch_core.searching.queries import extract_example

pipeline = load_pipeline("default", Registry(()))
for line in sys.stdin:
    start = time.process_time()
    extract_example(pipeline, *ast.literal_eval(line))
    print(time.process_time() - start, flush=True)
"""


def timer_of(checkout: Path) -> subprocess.Popen[str]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(checkout), str(checkout / "plugins")])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", _TIMER], cwd=checkout, env=environment, text=True, **pipes)


def milliseconds(timer: subprocess.Popen[str], query: tuple) -> float:
    print(ascii(query), file=timer.stdin, flush=True)
    return 1000 * float(timer.stdout.readline())


def main() -> None:
    parser = parser_for(__doc__, one_set=False)
    parser.add_argument("--sets", nargs="+", default=["logos", "landmarks"])
    parser.add_argument("--against", type=Path, nargs="*", default=[], metavar="CHECKOUT", help="copies of the source")
    args = parser.parse_args()

    rows = []
    with pinned(last_cores(1)), ExitStack() as stack:
        checkouts = Path(__file__).parents[1], *args.against
        timers = [stack.enter_context(timer_of(checkout.resolve())) for checkout in checkouts]
        for name in args.sets:
            dataset = load(args, name)
            queries = [(str((dataset.folder / query.image).resolve()), query.box) for query in dataset.queries]
            # The first turn loads the kernels.
            _, *turns = ([milliseconds(timer, query) for timer in timers] for query in (queries[0], *queries))
            own, *others = map(median, zip(*turns, strict=True))
            rows.append(row := {"set": name, "queries": len(queries), "median ms": own})
            for checkout, other in zip(args.against, others, strict=True):
                row |= {f"{checkout.name} ms": other, f"x {checkout.name}": own / other}
    report(args.work, "extraction", rows)


if __name__ == "__main__":
    main()
