import gc
import subprocess
import sys

from gridsearch_core.base.garbage import importing


def test_a_hosts_collector_is_left_alone():
    frozen = gc.get_freeze_count()
    with importing():
        assert gc.isenabled()
    assert gc.get_freeze_count() == frozen


def test_our_own_process_freezes_only_after_an_import_and_goes_on_collecting():
    program = """
import gc
from gridsearch_core.base.garbage import importing, own_the_collector

own_the_collector()
for _ in range(2):
    kept = [[] for _ in range(1000)]
    with importing(), importing():
        paused = not gc.isenabled()
        import wave
    print(paused, gc.isenabled(), any(one is kept for one in gc.get_objects()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True True False\nTrue True True\n"
