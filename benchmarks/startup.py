"""CPU seconds of a whole `gridsearch search` command on one core: the first run, and later ones.

The first run has an empty cache of kernels, and is made once. The later runs take turns between the checkouts, and
their median is given. Python's bytecode is cached throughout, as after an install by pip.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from common import kept_index, last_cores, parser_for, pinned, positive, report

_COMMAND = ["-m", "gridsearch_core.cli"]


def cpu_seconds(checkout: Path, caches: Path, arguments: list[str]) -> float:
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(checkout), str(checkout / "plugins")]),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(caches / "bytecode"),
        "NUMBA_CACHE_DIR": str(caches / "kernels"),
    }
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], cwd=checkout, env=environment, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = parser_for(__doc__, one_set=False, queries=False)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="also time this copy of the source")
    parser.add_argument("--index", type=Path, help="an index of logos that both can open, in place of the kept one")
    parser.add_argument("--runs", type=positive, default=9, help="the number of later runs")
    args = parser.parse_args()
    index = args.index or kept_index(args, "logos", "default").path
    query = args.data / "logos/artwork/bmw.png"
    search = [*_COMMAND, "search", "--index", str(index.resolve()), str(query.resolve())]
    checkouts = [Path(__file__).resolve().parents[1], *([args.against.resolve()] if args.against else [])]

    with tempfile.TemporaryDirectory(dir=args.work) as folder, pinned(last_cores(1)):
        caches = Path(folder)
        for checkout in checkouts:  # fills the cache of bytecode, and compiles no kernel
            cpu_seconds(checkout, caches, [*_COMMAND, "plugins"])
            cpu_seconds(checkout, caches, ["-c", "import numba, gridsearch_core.api.index; numba.njit(lambda: 0)()"])
        turns = [[cpu_seconds(checkout, caches, search) for checkout in checkouts] for _ in range(1 + args.runs)]

    rows = []
    for run, (own, *other) in (("first", turns[0]), ("later", map(median, zip(*turns[1:], strict=True)))):
        against = {"other checkout": other[0], "ratio": own / other[0]} if other else {}
        rows.append({"run": run, "CPU seconds": own, **against})
    report(args.work, "startup", rows)


if __name__ == "__main__":
    main()
