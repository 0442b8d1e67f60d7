"""A search of `default` takes no memory for the pictures in which nothing matches."""

import sys
import tracemalloc
from collections import Counter
from dataclasses import replace

from gridsearch_core import Index
from gridsearch_core.demo import draw_logo, draw_scene
from gridsearch_core.store import writer
from gridsearch_core.store.entries import Entry
from gridsearch_core.store.files import new_path
from gridsearch_core.store.records import Column
from gridsearch_core.store.segment import write_segment
from gridsearch_core.store.snapshot import Snapshot

BLANK, SEGMENTS = 8000, 25


def add_blank_pictures(folder):
    """One segment under many names, which is much quicker than writing each."""
    with writer.writing(snapshot := Snapshot.latest(folder), 0) as writing:
        model, mass = snapshot.record(0), Column.MASS.of("words")
        blank = replace(model, working_size=(24, 24), columns={mass: model.columns[mass][:1] * 0}, blobs={})
        files = write_segment(folder, [replace(blank, entry=Entry(str(n), (24, 24))) for n in range(BLANK)])
        copies = []
        for path in (new_path(folder, "segment") for _ in range(SEGMENTS)):
            path.write_bytes((folder / files.arrays.name).read_bytes())
            copies.append(files.model_copy(update={"arrays": files.arrays.model_copy(update={"name": path.name})}))
        writing.publish(snapshot.manifest.model_copy(update={"segments": (*copies, *snapshot.manifest.segments)}))


def allocations(search):
    """For each function, the most that it takes between two calls. The whole search's peak would hide most of them."""
    most, before = Counter(), 0

    def note(frame, event, _):
        nonlocal before
        now, peak = tracemalloc.get_traced_memory()
        name = (frame.f_back if event == "call" and frame.f_back else frame).f_code.co_qualname
        most[name], before = max(most[name], peak - before), now
        tracemalloc.reset_peak()

    search()  # works out what holds for the whole commit
    tracemalloc.start()
    sys.setprofile(note)
    try:
        assert search()[0].match
    finally:
        sys.setprofile(None)
        tracemalloc.stop()
    return most


def test_no_step_takes_a_byte_for_each_picture(tmp_path):
    draw_logo("volpek").save(query := tmp_path / "logo.png")
    for name in ("one", "copy"):
        draw_scene(1, ["volpek"]).image.save(tmp_path / f"{name}.jpg")
    with Index.create(tmp_path / "index") as index:
        index.add([tmp_path / "one.jpg", tmp_path / "copy.jpg"])
        small = allocations(lambda: index.search(query))
        add_blank_pictures(index.path)
        large = allocations(lambda: index.search(query))
    assert not {name: more for name, more in (large - small).items() if more > BLANK * SEGMENTS / 2}
