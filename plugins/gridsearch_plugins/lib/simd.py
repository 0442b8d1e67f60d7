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


def _centred_dot(_: Any, a: Any, i: Any, b: Any, j: Any, width: Any) -> Any:
    """(a[i] - 128) · b[j], for rows of bytes. Processors have an instruction for signed times unsigned bytes."""
    lanes = len(width) * LANES

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _row(context, builder, a, values[0], values[1], i, _vector(8, lanes))
        second = _row(context, builder, b, values[2], values[3], j, _vector(8, lanes))
        centred = builder.xor(first, ir.Constant(first.type, [-128] * lanes))
        wide = _vector(32, lanes)
        return _sum(builder, builder.mul(builder.zext(second, wide), builder.sext(centred, wide)))

    return types.int32(a, i, b, j, width), generate


def _below(_: Any, values: Any, start: Any, limit: Any) -> Any:
    """Bit k says whether values[start + k] < limit, for 64 values of a float32 vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = ir.VectorType(ir.FloatType(), 64)
        data = context.make_array(values)(context, builder, arguments[0]).data
        address = builder.gep(data, [context.cast(builder, arguments[1], start, types.intp)])
        loaded = builder.load(builder.bitcast(address, floats.as_pointer()), align=4)
        single = context.cast(builder, arguments[2], limit, types.float32)
        first = builder.insert_element(ir.Constant(floats, ir.Undefined), single, cgutils.int32_t(0))
        limits = builder.shuffle_vector(first, first, ir.Constant(_vector(32, 64), None))
        return builder.bitcast(builder.fcmp_ordered("<", loaded, limits), ir.IntType(64))

    return types.uint64(values, start, limit), generate


def _lowest_bit(_: Any, value: Any) -> Any:
    """The number of the lowest bit that is set."""
    return types.int64(value), lambda context, builder, signature, arguments: builder.cttz(
        arguments[0], cgutils.true_bit
    )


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


centred_dot = intrinsic(_centred_dot)
below = intrinsic(_below)
lowest_bit = intrinsic(_lowest_bit)
popcount = intrinsic(_popcount)
prefetch = intrinsic(_prefetch)
