import numba
import numpy as np
import pytest
from gridsearch_plugins.lib import floats as f
from gridsearch_plugins.lib.clustering.products import project_wide


def test_each_operation_equals_numpy_s():
    @numba.njit
    def results(values, greys, out):
        a, b = f.load(values, 3), f.load(greys, 1)
        each = a + b, a - b, a * b, b / a, f.root(a), f.larger(a, b), f.smaller(a, b), f.pair_sums(a, b), f.splat(7)
        for row, value in enumerate(each):
            f.store(out, row * f.WIDTH, value)
        return f.largest(a), f.smallest(a), f.total(a), f.lane(a, 5)

    random, out = np.random.default_rng(0), np.empty((9, 16), np.float32)
    values, greys = random.uniform(1, 255, (4, 5)).astype(np.float32), random.integers(0, 256, 17, np.uint8)
    a, b = values.ravel()[3:19], greys[1:].astype(float)
    assert results(values, greys, out) == pytest.approx((a.max(), a.min(), a.sum(), a[5]))
    pairs = np.append(a, b).reshape(16, 2).sum(axis=1)
    expected = [a + b, a - b, a * b, b / a, a**0.5, np.maximum(a, b), np.minimum(a, b), pairs, [7] * 16]
    np.testing.assert_allclose(out, expected, rtol=1e-6)


@pytest.mark.parametrize("shape", [(0, 32, 32), (1, 64, 32), (7, 32, 128), (8, 128, 64)], ids=str)
def test_a_wide_projection_is_a_product_of_matrices(shape):
    random = np.random.default_rng(0)
    vectors, matrix = random.standard_normal(shape[:2], np.float32), random.standard_normal(shape[1:], np.float32)
    np.testing.assert_allclose(project_wide(vectors, matrix), vectors @ matrix, atol=1e-4)
