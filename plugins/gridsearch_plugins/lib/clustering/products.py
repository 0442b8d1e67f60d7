"""Matrix products on the calling thread.

They avoid BLAS: its threads would compete with ours, and a fork while they work hangs the process.
"""

import numpy as np

from gridsearch_core.plugin import Array, kernel

from ..floats import WIDTH, load, splat, store


@kernel
def project(vectors: Array, matrix: Array) -> Array:
    """`vectors @ matrix` for a multiple of four rows."""
    out = np.zeros((len(vectors), matrix.shape[1]), np.float32)
    # A few rows of the matrix serve a block of vectors before the next are read, so that both stay in the cache.
    for block in range(0, len(vectors), 32):
        for d in range(0, matrix.shape[0], 4):
            first, second, third, fourth = matrix[d], matrix[d + 1], matrix[d + 2], matrix[d + 3]
            for i in range(block, min(block + 32, len(vectors))):
                a, b, c, e, row = vectors[i, d], vectors[i, d + 1], vectors[i, d + 2], vectors[i, d + 3], out[i]
                for k in range(len(row)):
                    row[k] += a * first[k] + b * second[k] + c * third[k] + e * fourth[k]
    return out


def project_wide(vectors: Array, matrix: Array) -> Array:
    """The same for a multiple of `WIDTH` columns, with the sums in registers."""
    return _project_wide(np.ascontiguousarray(vectors, np.float32), read_only(matrix))


def read_only(matrix: Array) -> Array:
    """As a stored model's arrays are, so that a kernel is compiled once for those and for fresh ones."""
    view = np.ascontiguousarray(matrix, np.float32).view()
    view.flags.writeable = False
    return view


@kernel
def _project_wide(vectors: Array, matrix: Array) -> Array:
    """Six rows at a time, whose sums take twelve of the sixteen registers of AVX2."""
    count, columns, u = len(vectors), matrix.shape[1], np.uint64
    out, last = np.empty((count + 5, columns), np.float32), count - 1
    for i in range(0, count, 6):
        i1, i2, i3 = u(min(i + 1, last)), u(min(i + 2, last)), u(min(i + 3, last))
        i0, i4, i5 = u(i), u(min(i + 4, last)), u(min(i + 5, last))
        for k in range(0, columns, WIDTH):
            s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
            for d in range(len(matrix)):
                row = load(matrix, d * columns + k)
                s0, s1 = s0 + splat(vectors[i0, d]) * row, s1 + splat(vectors[i1, d]) * row
                s2, s3 = s2 + splat(vectors[i2, d]) * row, s3 + splat(vectors[i3, d]) * row
                s4, s5 = s4 + splat(vectors[i4, d]) * row, s5 + splat(vectors[i5, d]) * row
            for n, sums in enumerate((s0, s1, s2, s3, s4, s5)):
                store(out, (i + n) * columns + k, sums)
    return out[:count]
