"""Opening and closing LMDB files from several threads."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import lmdb
import numpy as np
import pytest

from gridsearch_core.store import array_file
from gridsearch_core.store.files import OpenFile, new_path

ARRAYS = {"numbers": np.arange(5000)}


def written(folder):
    return OpenFile(folder, array_file.write_arrays(new_path(folder, "segment"), ARRAYS))


def test_a_file_is_written_while_a_deleted_one_whose_inode_it_got_is_closing(tmp_path, monkeypatch):
    """LMDB's `close` lets go of the file, then waits for the GIL, and only then forgets the inode. Here it waits
    until the writer has had its chance, and every new file counts as having that inode."""
    real, half_closed, refused = array_file._environment, threading.Event(), threading.Event()

    class SlowToClose:
        def __init__(self, environment):
            self.begin, self._close = environment.begin, environment.close

        def close(self):
            self._close()
            half_closed.set()
            refused.wait(0.5)  # the writer waits for the close, so this normally runs out
            half_closed.clear()

    def environment(name, **options):
        if half_closed.is_set():
            refused.set()
            raise lmdb.Error(f"The environment '{name}' is already open in this process.")
        return SlowToClose(real(name, **options)) if options.get("readonly") else real(name, **options)

    monkeypatch.setattr(array_file, "_environment", environment)
    arrays = dict(array_file.Arrays(file := written(tmp_path)))
    file.path.unlink()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(arrays.clear)
        assert half_closed.wait(60)
        file = written(tmp_path)
    monkeypatch.undo()
    assert np.array_equal(array_file.Arrays(file)["numbers"], ARRAYS["numbers"])


@pytest.mark.parametrize(
    ("code", "hint"), [(errno.EIO, " (is the disk full?)"), (errno.EMFILE, ""), (errno.ENOMEM, "")]
)
def test_the_disk_is_blamed_only_for_a_write_that_was_cut_short(tmp_path, monkeypatch, code, hint):
    def fail(*_, **__):
        raise lmdb.Error(f"mdb_txn_commit: {os.strerror(code)}")

    monkeypatch.setattr(array_file, "_environment", fail)
    with pytest.raises(OSError) as caught:
        written(tmp_path)
    assert str(caught.value) == os.strerror(code) + hint
