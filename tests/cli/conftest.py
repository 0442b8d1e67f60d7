import shutil

import pytest


@pytest.fixture
def photos(scenes, tmp_path):
    """A folder of two pictures, the first with the volpek logo, that a test may change."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for name in ("scene-01.jpg", "scene-04.jpg"):
        shutil.copy(scenes.photos / name, folder)
    return folder
