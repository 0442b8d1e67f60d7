import numpy as np
import pytest
from gridsearch_plugins.lib.vision.int8_layers import ByteLayer, FloatLayer, rows_as_bytes, sums_as_floats


@pytest.mark.parametrize("shape", [(1, 1), (5, 7), (9, 130)])
def test_rows_become_the_nearest_of_255_levels(shape):
    random = np.random.default_rng(0)
    rows = (random.normal(size=shape) * 10.0 ** random.integers(-6, 6, (shape[0], 1))).astype(np.float32)
    factors = random.uniform(0.1, 10, shape[1]).astype(np.float32)
    levels, steps = rows_as_bytes(rows, factors)
    assert levels.dtype == np.int8 and np.allclose(steps, abs(rows * factors).max(axis=1) / 127, rtol=1e-5, atol=0)
    assert abs(levels - rows * factors / steps[:, None]).max() <= 0.5001


def test_a_row_of_zeros_stays_zero():
    levels, steps = rows_as_bytes(np.float32([[0, -0.0, 0], [1e-42, 0, 0], [0, -4, 1]]), np.ones(3, np.float32))
    assert levels.tolist() == [[0, 0, 0], [0, 0, 0], [0, -127, 32]]
    bias = np.float32([1, -2, 0])
    assert np.array_equal(sums_as_floats(levels.astype(np.int32), steps, np.ones(3, np.float32), bias, False)[0], bias)


@pytest.mark.parametrize("gelu", [False, True])
def test_sums_become_the_layers_result(gelu):
    random = np.random.default_rng(0)
    sums = random.integers(-3000, 3000, (6, 70), np.int32)
    row_steps, column_steps = np.float32([0, 1e-4, 1e-3, 3e-3, 1e-2, 1]), random.uniform(0.5, 1, 70).astype(np.float32)
    bias = random.normal(size=70).astype(np.float32)
    x = sums * row_steps[:, None].astype(float) * column_steps + bias
    wanted = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) if gelu else x
    # Far below zero, the tanh is within 1e-6 of -1, which leaves that share of x.
    assert (abs(sums_as_floats(sums, row_steps, column_steps, bias, gelu) - wanted) < 2e-4 + 2e-6 * abs(x)).all()


def test_a_loud_channel_does_not_drown_the_others(torch):
    torch.manual_seed(0)
    loudness = torch.tensor([100.0] + 63 * [1.0])
    weight, bias = torch.randn(32, 64) / loudness, torch.randn(32)
    typical, rows = torch.randn(2, 50, 64) * loudness
    exact, layer = FloatLayer(weight, bias), ByteLayer(weight, bias)
    assert torch.equal(layer(typical), exact(typical))
    assert (layer(rows) - exact(rows)).norm() < 0.04 * exact(rows).norm()
