import numpy as np
import toys
from server.clients import TOKEN

from gridsearch_core import Index, Shards


def test_a_server_says_which_of_its_files_have_changed(toy_index, tmp_path, serve):
    files = toys.write_files(tmp_path, {f"{number}.png": toys.dotted(number) for number in range(4)})
    index = toy_index()
    index.add(files)
    index.split(parts := [tmp_path / "a", tmp_path / "b"])
    toys.write_files(tmp_path, {f"{number}.png": np.full((9, 9, 3), 255, np.uint8) for number in (0, 2, 3)})
    url = str(serve(Index.open(parts[1], plugins=toys.PLUGINS), token=TOKEN).base_url)
    with Shards.open([parts[0], url], token=TOKEN, plugins=toys.PLUGINS) as shards:
        changed = {hit.id: hit.changed for hit in shards.search(toys.dotted(0))}
        assert changed == dict(zip(files, (True, False, True, True), strict=True))
        assert all(shards.preview(file).pixels.mean() < 10 for file in files)
