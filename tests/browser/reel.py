"""A video in which a logo comes twice, and moves each time."""

import numpy as np
from films import RATE, write_video

from gridsearch_core.demo.scenes import draw_scene

SPEED = 40  # pixels a second


def write_reel(path, codec):
    """Volpek is there from 1 to 3 and from 5 to 6 of 7 seconds. Returns its true box at any time, or None."""
    plain, first, second = draw_scene(1), draw_scene(2, ["volpek"]), draw_scene(3, ["volpek"])

    def shot(time):
        scene, since = (first, 1) if 1 <= time < 3 else (second, 5) if 5 <= time < 6 else (plain, time)
        inward = 1 if scene.boxes and scene.boxes["volpek"][0] < 300 else -1
        return scene, round(inward * SPEED * (time - since))

    def true_box(time):
        scene, shift = shot(time)
        return np.add(scene.boxes["volpek"], (shift, 0, shift, 0)) if scene.boxes else None

    shots = (shot(number / RATE) for number in range(7 * RATE))
    write_video(path, [np.roll(np.asarray(scene.image), shift, axis=1) for scene, shift in shots], codec)
    return true_box
