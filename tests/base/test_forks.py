import os
import threading

import pytest
from toys import Dots, dotted, plugin_of


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_never_inherits_an_extractors_lock(toy_index):
    native, entered = threading.Lock(), threading.Event()

    class Locking(Dots):
        def extract(self, pixels, mask, is_query):
            with native:
                entered.set()
                threading.Event().wait(0.2)
            return super().extract(pixels, mask, is_query)

    changes = {"features": {"dots": {"extractor": "locking"}}}
    index = toy_index(plugins=[plugin_of("extractor", locking=Locking)], index=changes)
    searching = threading.Thread(target=index.search, args=[dotted(0)])
    searching.start()
    assert entered.wait(30)
    if (child := os.fork()) == 0:
        os._exit(native.locked())
    assert os.waitpid(child, 0)[1] == 0
    searching.join()
