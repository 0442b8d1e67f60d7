import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="A process cannot be bound to a core here.")
def test_a_server_that_is_bound_to_one_core_runs_one_search_at_a_time():
    program = """
import os
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
from gridsearch_core.server import Limits
print(Limits().running)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\n"
