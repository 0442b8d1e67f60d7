"""A network's linear layers, in floats or in bytes. A processor with VNNI multiplies bytes several times as fast."""

from typing import Any

import numpy as np

from gridsearch_core.plugin import Array, kernel

_LEAST_SPREAD = 0.1  # of the mean: a channel that was quiet in the first input may not be so in others


class FloatLayer:
    """x W' + b for the rows of a tensor, followed by the GELU in its tanh form if `gelu` is set."""

    def __init__(self, weight: Any, bias: Any, gelu: bool = False) -> None:
        self._weight, self._bias, self._gelu = weight, bias, gelu

    def __call__(self, rows: Any) -> Any:
        from torch.nn import functional

        result = functional.linear(rows, self._weight, self._bias)
        return functional.gelu(result, approximate="tanh") if self._gelu else result


class ByteLayer(FloatLayer):
    """The same in int8. Each row has its own scale, so a result does not depend on the rest of its batch.

    The first call is exact, and must be on a typical input. It shows which channels are loud, and half of that, in the
    logarithm, is moved into the weights (Xiao et al., SmoothQuant, 2023).
    """

    _damping: Array | None = None

    def __call__(self, rows: Any) -> Any:
        import torch

        if self._damping is None:
            exact = super().__call__(rows)
            self._calibrate(rows)
            return exact
        levels, steps = rows_as_bytes(rows.numpy(), self._damping)
        sums = torch._int_mm(torch.from_numpy(levels), self._weight).numpy()
        return torch.from_numpy(sums_as_floats(sums, steps, self._steps, self._bias.numpy(), self._gelu))

    def _calibrate(self, rows: Any) -> None:
        import torch

        spread = rows.square().mean(dim=0).sqrt() + _LEAST_SPREAD * rows.square().mean().sqrt() + 1e-12
        loudness = (spread / (self._weight.norm(dim=0) + 1e-12)).sqrt()
        levels, self._steps = rows_as_bytes(self._weight.numpy(), loudness.numpy())
        self._weight, self._damping = torch.from_numpy(levels).t().contiguous(), 1 / loudness.numpy()


@kernel
def rows_as_bytes(rows: Array, factors: Array) -> tuple[Array, Array]:
    """`rows * factors` as int8 levels, and for each row the step between two levels."""
    levels, steps = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
    scaled = np.empty(rows.shape[1], np.float32)
    bits = scaled.view(np.int32)
    for i in range(len(rows)):
        row, out = rows[i], levels[i]
        for j in range(len(scaled)):
            scaled[j] = row[j] * factors[j]
        # Without their signs, floats are ordered as their bits are, and a maximum of integers is vectorized.
        largest = np.int32(0x10000000)
        for j in range(len(scaled)):
            largest = max(largest, np.int32(bits[j] & 0x7FFFFFFF))
        steps[i] = np.int32(largest).view(np.float32) / np.float32(127)
        per_step = np.float32(1) / steps[i]
        for j in range(len(scaled)):
            out[j] = np.int32(np.rint(scaled[j] * per_step))
    return levels, steps


@kernel
def sums_as_floats(sums: Array, row_steps: Array, column_steps: Array, bias: Array, gelu: bool) -> Array:
    """Overwrites `sums`, which are still in the cache."""
    f, result, linear = np.float32, sums.view(np.float32), np.empty(sums.shape[1], np.float32)
    for i in range(len(sums)):
        row, out, step = sums[i], result[i], row_steps[i]
        for j in range(len(linear)):
            linear[j] = f(row[j]) * step * column_steps[j] + bias[j]
        if not gelu:
            for j in range(len(linear)):
                out[j] = linear[j]
            continue
        for j in range(len(linear)):
            x = linear[j]
            # Lambert's continued fraction for tanh, which reaches 1 at 4.97.
            u = min(max(x * (f(0.7978846) + f(0.0356774) * x * x), f(-4.97)), f(4.97))
            s = u * u
            above = u * (f(135135) + s * (f(17325) + s * (f(378) + s)))
            out[j] = f(0.5) * x * (f(1) + above / (f(135135) + s * (f(62370) + s * (f(3150) + s * f(28)))))
    return result
