import numpy as np
import pytest

from gridsearch_core.plugin import Points
from gridsearch_core.plugin.points import pack_points, unpack_points


@pytest.mark.parametrize("size", [32, 800, 4096])
def test_six_bytes_hold_a_point_to_half_a_step(size):
    random = np.random.default_rng(0)
    xy = np.vstack([[0, 0], [size, size], random.uniform(0, size, (998, 2))])
    points = Points(xy, 2 ** random.uniform(-1, 9, 1000), random.uniform(-7, 13, 1000), random.random(1000) < 0.5)
    packed = pack_points(points, size)
    back = unpack_points(packed, None, size)
    assert packed.nbytes == 6 * 1000
    assert abs(back.xy - xy).max() < 0.51 * size / 65535
    assert abs(np.log2(back.scale / points.scale)).max() < 0.51 / 12
    assert abs(np.angle(np.exp(1j * (back.angle - points.angle)))).max() < 0.51 * 2 * np.pi / 256
    np.testing.assert_array_equal(back.polarity, points.polarity)


def test_values_out_of_range_are_clamped_and_spoil_no_other():
    points = Points(np.array([[-5.0, 900], [900, -5]]), np.array([1e-3, 1e6]), np.array([-1e-4, 2 * np.pi]))
    back = unpack_points(pack_points(points, 800), None, 800)
    np.testing.assert_allclose(back.xy, [[0, 800], [800, 0]], atol=1e-3)
    np.testing.assert_allclose(back.scale, [0.5, 2 ** (127 / 12 - 1)], rtol=1e-6)
    assert (back.angle.tolist(), back.polarity.tolist()) == ([0, 0], [False, False])


@pytest.mark.parametrize(("size", "bits"), [(800, 33), (1023, 33), (2000, 35), (4000, 37)])
def test_rounded_points_keep_to_their_step_and_leave_bits_unused(size, bits):
    random = np.random.default_rng(0)
    xy = np.vstack([[0, 0], [size, size], random.uniform(0, size - 1, (998, 2))])
    points = Points(xy, 2 ** random.uniform(-1, 9.5, 1000), random.uniform(-7, 13, 1000), random.random(1000) < 0.5)
    packed = pack_points(points, size, step=1)
    back = unpack_points(packed, None, size)
    assert np.bitwise_count(np.bitwise_or.reduce(packed)).sum() == bits
    assert abs(back.xy - xy)[2:].max() <= 0.5 and abs(back.xy - xy).max() <= 1
    assert abs(np.log2(back.scale / points.scale)).max() < 0.51 / 6
    assert abs(np.angle(np.exp(1j * (back.angle - points.angle)))).max() < 0.51 * 2 * np.pi / 64
    np.testing.assert_array_equal(back.polarity, points.polarity)
