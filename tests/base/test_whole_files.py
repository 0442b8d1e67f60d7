import errno
import os

import pytest

from gridsearch_core import InputError
from gridsearch_core.base.whole_files import write_whole


def test_a_link_and_the_permissions_stay(tmp_path):
    (real := tmp_path / ("r" * 250)).write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    (plain := tmp_path / "plain").touch()
    write_whole({link: "né\r\n", tmp_path / "new": b"x"})
    assert link.is_symlink() and real.read_bytes() == "né\r\n".encode() and real.stat().st_mode & 0o777 == 0o640
    assert (tmp_path / "new").stat().st_mode == plain.stat().st_mode
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failure_leaves_every_old_file_and_no_draft(tmp_path, monkeypatch, failure):
    outcomes = iter([None, failure])

    def fsync(_):
        if error := next(outcomes):
            raise error

    for name in "ab":
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises((InputError, KeyboardInterrupt)) as caught:
        write_whole({tmp_path / name: "new" for name in "ab"})
    assert str(caught.value) == (f"Cannot write {tmp_path / 'b'}: No space left." if failure.args else "")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}
