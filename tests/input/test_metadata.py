import os
import subprocess
import sys


def test_a_name_that_the_locale_cannot_spell_is_refused_with_its_line(tmp_path):
    (tmp_path / "labels.csv").write_text("image,shop\ncafé.jpg,north\n", "utf-8")
    command = [sys.executable, "-m", "gridsearch_core.cli", "index", ".", "--index", "i", "--metadata", "labels.csv"]
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = subprocess.run(command, cwd=tmp_path, env=ascii_only, capture_output=True, text=True)
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1 and "labels.csv, line 2" in line and "ascii" in line
