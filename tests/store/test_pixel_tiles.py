import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridsearch_core.store.pixel_tiles import decode_tiles, encode_tiles, stored_side

WHOLE = (0, 0, 1, 1)
EDGES = st.lists(st.floats(-0.2, 1.2), min_size=2, max_size=2).map(sorted)


def smooth(width, height):
    return cv2.resize(np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8), (width, height))


PICTURE = smooth(701, 483)
BLOB = encode_tiles(PICTURE, 701)


@pytest.mark.parametrize(("side", "size"), [(9999, (701, 483)), (352, (701, 483)), (351, (351, 242)), (1, (88, 61))])
def test_the_smallest_level_that_is_large_enough_looks_like_the_picture(side, size):
    wanted = cv2.resize(PICTURE, size, interpolation=cv2.INTER_AREA)
    for grey, reference in ((False, wanted), (True, cv2.cvtColor(wanted, cv2.COLOR_RGB2GRAY))):
        pixels, box = decode_tiles(BLOB, WHOLE, side, grey)
        assert (pixels.shape, box) == (reference.shape, WHOLE)
        assert np.abs(pixels.astype(int) - reference).mean() < 5


@given(EDGES, EDGES, st.sampled_from([1, 300, 701]), st.booleans())
def test_a_box_is_that_part_of_the_whole(xs, ys, side, grey):
    whole, _ = decode_tiles(BLOB, WHOLE, side, grey)
    pixels, covered = decode_tiles(BLOB, box := (xs[0], ys[0], xs[1], ys[1]), side, grey)
    sides = np.tile(whole.shape[1::-1], 2)
    left, top, right, bottom = np.rint(covered * sides).astype(int)
    assert pixels.size and np.array_equal(pixels, whole[top:bottom, left:right])
    beyond = (covered - np.clip(box, 0, 1)) * sides * [-1, -1, 1, 1]
    assert ((beyond > -1e-6) & (beyond < 1 + 1e-6)).all()


@pytest.mark.parametrize(
    ("size", "longest", "kept"),
    [((1, 1), 9, (1, 1)), ((160, 160), 999, (160, 160)), ((2, 3000), 600, (1, 600)), ((800, 600), 200, (200, 150))],
)
def test_any_shape_is_kept_and_never_enlarged(size, longest, kept):
    blob = encode_tiles(smooth(*size), longest)
    assert stored_side(blob) == max(kept)
    assert decode_tiles(blob, WHOLE, 9999)[0].shape[1::-1] == kept


@pytest.mark.parametrize(("box", "side"), [(WHOLE, 100), ((0.5, 0.5, 0.53, 0.55), 3000), ((0.97, 0.95, 1, 1), 3000)])
def test_a_small_view_decodes_little_else(monkeypatch, box, side):
    blob, decode, decoded = encode_tiles(smooth(3000, 2000), 3000), cv2.imdecode, []
    monkeypatch.setattr(cv2, "imdecode", lambda *arguments: decoded.append(decode(*arguments)) or decoded[-1])
    pixels, _ = decode_tiles(blob, box, side, grey=True)
    assert len(decoded) == 1 and (np.subtract(decoded[0].shape, pixels.shape) < (32, 64)).all()


def test_tiles_of_noise_are_spliced_into_a_sound_file(capfd):
    """Noise has many bytes that look like the start of a marker, and a decoder complains of any marker out of turn."""
    blob = encode_tiles(np.random.default_rng(0).integers(0, 2, (150, 160, 3), np.uint8) * 255, 160)
    whole = cv2.imdecode(np.frombuffer(blob[blob.index(b"\xff\xd8") :], np.uint8), cv2.IMREAD_COLOR_RGB)
    assert np.array_equal(decode_tiles(blob, (0.25, 0.2, 0.75, 1), 160)[0], whole[30:, 40:120])
    assert not capfd.readouterr().err
