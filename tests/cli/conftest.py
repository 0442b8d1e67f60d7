import shutil
from typing import NamedTuple

import pytest

from gridsearch_core import Index
from gridsearch_core.cli import main
from gridsearch_core.demo import write_collection


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def refusal(self):
        """The one line of a command that failed cleanly."""
        assert self.code == 1
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def gridsearch(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(each) for each in arguments])
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return write_collection(tmp_path_factory.mktemp("scenes"), count=6)


@pytest.fixture(scope="session")
def scenes_index(scenes):
    """Shared: tests must not change it."""
    path = scenes.photos.with_suffix(".idx")
    with Index.create(path) as index:
        index.add(scenes.photos)
    return path


@pytest.fixture
def photos(scenes, tmp_path):
    """A folder of two pictures, the first with the volpek logo, that a test may change."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for name in ("scene-01.jpg", "scene-04.jpg"):
        shutil.copy(scenes.photos / name, folder)
    return folder
