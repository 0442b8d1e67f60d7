"""What a command loads, and what it shows while kernels are compiled."""

import subprocess
import sys

import pytest

from gridsearch_core.base.compiling import COMPILING
from gridsearch_core.cli.terminal import progress_bar, spinner


@pytest.mark.parametrize("display", [spinner, progress_bar])
@pytest.mark.parametrize(("terminal", "ended", "is_shown"), [("1", 6, True), ("1", 7, False), ("0", 6, False)])
def test_a_terminal_shows_the_kernel_that_is_being_compiled(display, terminal, ended, is_shown, monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    monkeypatch.delenv("TTY_INTERACTIVE", raising=False)
    monkeypatch.setattr(COMPILING, "begun", 7)
    monkeypatch.setattr(COMPILING, "ended", ended)
    with display("Searching"):
        pass
    out, err = capsys.readouterr()
    assert ("Searching (first run: compiling kernel 7)" in err) == is_shown
    assert ("Searching" in err) == (terminal == "1")
    assert out == ""


def test_a_cached_kernel_does_not_load_the_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    (tmp_path / "doubling.py").write_text("""
import sys
from gridsearch_core.base.kernels import kernel

@kernel
def doubled(value):
    return 2 * value

print(doubled(21), "numba.np.polynomial.polynomial_core" in sys.modules)
""")
    runs = [subprocess.check_output([sys.executable, tmp_path / "doubling.py"], text=True) for _ in range(2)]
    assert runs == ["42 True\n", "42 False\n"]
