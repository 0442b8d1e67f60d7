"""Vector instructions for use inside kernels. LLVM lowers them to whatever the processor has.

numba widens byte arithmetic to 64 bits, which makes the plain loops several times slower.
A `width` is a tuple whose length carries a size to the compiler; make one with `width_of`.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32


def width_of(lanes: int) -> tuple[int, ...]:
    return (0,) * (lanes // LANES)


def _row(context: Any, builder: Any, array_type: Any, array: Any, row: Any, row_type: Any, as_type: Any) -> Any:
    """Load the start of a row of a two-dimensional array of bytes."""
    struct = context.make_array(array_type)(context, builder, array)
    stride = builder.extract_value(struct.strides, 0)
    address = builder.gep(struct.data, [builder.mul(context.cast(builder, row, row_type, types.intp), stride)])
    return builder.load(builder.bitcast(address, as_type.as_pointer()), align=1)


def _sum(builder: Any, vector: Any) -> Any:
    signature = ir.FunctionType(ir.IntType(32), [vector.type])
    name = f"llvm.vector.reduce.add.v{vector.type.count}i32"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [vector])


def _vector(bits: int, lanes: int) -> Any:
    return ir.VectorType(ir.IntType(bits), lanes)


def _squared_distance(_: Any, a: Any, i: Any, b: Any, j: Any, width: Any) -> Any:
    """Between the byte rows a[i] and b[j]."""
    lanes = len(width) * LANES

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _row(context, builder, a, values[0], values[1], i, _vector(8, lanes))
        second = _row(context, builder, b, values[2], values[3], j, _vector(8, lanes))
        difference = builder.sub(builder.zext(first, _vector(16, lanes)), builder.zext(second, _vector(16, lanes)))
        wide = builder.sext(difference, _vector(32, lanes))
        return _sum(builder, builder.mul(wide, wide))

    return types.int32(a, i, b, j, width), generate


def _signed_sum(_: Any, values: Any, i: Any, bits: Any, j: Any, width: Any) -> Any:
    """Of (values[i, k] - 127.5) * (1 if bit k of the row bits[j] is set, else -1), plus 127.5 for each lane."""
    lanes = len(width) * LANES

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = _row(context, builder, values, arguments[0], arguments[1], i, _vector(8, lanes))
        mask = _row(context, builder, bits, arguments[2], arguments[3], j, ir.IntType(lanes))
        flipped = builder.xor(row, ir.Constant(row.type, [-1] * lanes))  # 255 - value
        chosen = builder.select(builder.bitcast(mask, _vector(1, lanes)), row, flipped)
        return _sum(builder, builder.zext(chosen, _vector(32, lanes)))

    return types.int32(values, i, bits, j, width), generate


def _popcount(_: Any, value: Any) -> Any:
    return value(value), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def _prefetch(_: Any, array: Any, row: Any) -> Any:
    """Start to bring a row into the cache. It is harmless beyond the end of the array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        struct = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(
            context.cast(builder, arguments[1], row, types.intp), builder.extract_value(struct.strides, 0)
        )
        address = builder.gep(builder.bitcast(struct.data, cgutils.voidptr_t), [offset])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, to keep, data

    return types.void(array, row), generate


squared_distance = intrinsic(_squared_distance)
signed_sum = intrinsic(_signed_sum)
popcount = intrinsic(_popcount)
prefetch = intrinsic(_prefetch)
