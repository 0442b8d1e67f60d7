"""All that commands print. Nothing here reads markup, so a file name is only ever text."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from gridsearch_core import Progress
from gridsearch_core.base.compiling import COMPILING
from gridsearch_core.report.wording import printable

# Wider than any row: in a pipe, a folded path could not be found with grep.
_PIPE_WIDTH = 100_000


def _console(*, stderr: bool = False) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPE_WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def print_line(text: str = "", *, style: str | None = None, stderr: bool = False) -> None:
    _console(stderr=stderr).print(printable(text), style=style, soft_wrap=True)


def print_error(sentence: str) -> None:
    print_line(sentence, style="red", stderr=True)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_line(record.getMessage(), style="yellow", stderr=True)


@contextmanager
def printing_warnings() -> Iterator[None]:
    """The library only logs them."""
    log, handler = logging.getLogger("gridsearch"), _Warnings(logging.WARNING)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def print_json(value: object) -> None:
    # ASCII escapes carry control characters, and the bytes of a name that is not UTF-8, without loss.
    print(json.dumps(value, ensure_ascii=True))


def print_table(
    rows: list[list[str]], *, header: list[str] | None = None, numbers: int = 0, style: str | None = None
) -> None:
    """The first `numbers` columns are set to the right. Only the last column folds."""
    *headings, last = header or [""] * len(rows[0])
    columns = [
        Column(name, justify="right" if at < numbers else "left", no_wrap=True) for at, name in enumerate(headings)
    ]
    table = Table(*columns, Column(last, overflow="fold"), box=None, pad_edge=False, show_header=bool(header))
    for row in rows:
        table.add_row(*map(printable, row), style=style)
    console = _console()
    with console.capture() as drawn:
        console.print(table)
    # Without the padding, a path that is cut from the end of a line is still that path.
    print("\n".join(line.rstrip(" ") for line in drawn.get().splitlines()))


class _Stage(progress.ProgressColumn):
    """What is being done, and whether that is waiting for the compiler."""

    def render(self, task: progress.Task) -> Text:
        waits = COMPILING.begun > COMPILING.ended
        return Text(task.description + (f" (first run: compiling kernel {COMPILING.begun})" if waits else ""))


@contextmanager
def spinner(text: str) -> Iterator[None]:
    """Turns on stderr, if that is a terminal."""
    console = _console(stderr=True)
    columns = progress.SpinnerColumn(), _Stage()
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as line:
        line.add_task(text, total=None)
        yield


@contextmanager
def progress_bar(first: str = "Starting") -> Iterator[Callable[[Progress], None]]:
    """Yields a progress callback that draws on stderr, if that is a terminal."""
    console = _console(stderr=True)
    columns = (
        _Stage(Column(no_wrap=True)),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(first, total=None)

        def show(step: Progress) -> None:
            stage = printable(step.stage)
            if stage != bar.tasks[0].description:
                bar.reset(task)  # The last stage's speed says nothing about this one's.
            bar.update(task, description=stage, completed=step.done, total=step.total)

        yield show
