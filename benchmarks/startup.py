"""CPU seconds of a whole `gridsearch search` command on one core: the first run, and later ones.

A first run has an empty cache of kernels. All runs take turns between the checkouts, and their median is given.
Python's bytecode is cached throughout, as after an install by pip.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from common import kept_index, last_cores, parser_for, pinned, positive, report

_COMMAND = ["-c", "from gridsearch_core.cli import main; main()"]
_IMPORTS = "import numba; from gridsearch_core import Index; numba.njit(lambda: 0)()"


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
    parser.add_argument(
        "--against",
        type=Path,
        nargs=2,
        action="append",
        default=[],
        metavar=("CHECKOUT", "INDEX"),
        help="also time this copy of the source, on its own index of logos; may be repeated",
    )
    parser.add_argument("--first-runs", type=positive, default=3)
    parser.add_argument("--runs", type=positive, default=9, help="the number of later runs")
    args = parser.parse_args()
    own = Path(__file__).parents[1], kept_index(args, "logos", "default").path
    query = str((args.data / "logos/artwork/bmw.png").resolve())
    searches = {
        checkout.resolve(): [*_COMMAND, "search", "--index", str(index.resolve()), query]
        for checkout, index in (own, *args.against)
    }

    with tempfile.TemporaryDirectory(dir=args.work) as folder, pinned(last_cores(1)):
        caches = Path(folder)
        for checkout in searches:  # fills the cache of bytecode, and compiles no kernel
            cpu_seconds(checkout, caches, [*_COMMAND, "plugins"])
            cpu_seconds(checkout, caches, ["-c", _IMPORTS])
        turns = []
        for turn in range(args.first_runs + args.runs):
            if turn < args.first_runs:
                shutil.rmtree(caches / "kernels", ignore_errors=True)
            turns.append([cpu_seconds(checkout, caches, search) for checkout, search in searches.items()])

    rows = []
    for run, times in (("first", turns[: args.first_runs]), ("later", turns[args.first_runs :])):
        seconds, *others = map(median, zip(*times, strict=True))
        rows.append(row := {"run": run, "CPU seconds": seconds})
        for (checkout, _), other in zip(args.against, others, strict=True):
            row |= {checkout.name: other, f"x {checkout.name}": seconds / other}
    report(args.work, "startup", rows)


if __name__ == "__main__":
    main()
