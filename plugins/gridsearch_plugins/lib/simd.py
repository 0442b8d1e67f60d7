"""Vector instructions for use inside kernels. LLVM lowers them to whatever the processor has.

numba widens byte arithmetic to 64 bits, which makes the plain loops several times slower.
A `width` is a tuple whose length carries a size to the compiler; make one with `width_of`.
"""

from collections.abc import Iterable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
_ROWS_AT_ONCE = 128


def width_of(lanes: int) -> tuple[int, ...]:
    return (0,) * (lanes // LANES)


def _row(context: Any, builder: Any, array_type: Any, array: Any, row: Any, row_type: Any, as_type: Any) -> Any:
    """Load the start of a row of a two-dimensional array of bytes."""
    struct = context.make_array(array_type)(context, builder, array)
    stride = builder.extract_value(struct.strides, 0)
    address = builder.gep(struct.data, [builder.mul(context.cast(builder, row, row_type, types.intp), stride)])
    return builder.load(builder.bitcast(address, as_type.as_pointer()), align=1)


def _sum(builder: Any, vector: Any) -> Any:
    return _call(builder, f"llvm.vector.reduce.add.v{vector.type.count}i32", ir.IntType(32), vector)


def _vector(bits: int, lanes: int) -> Any:
    return ir.VectorType(ir.IntType(bits), lanes)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _centred(builder: Any, row: Any) -> Any:
    return builder.xor(row, ir.Constant(row.type, -128))


def _dot(builder: Any, signed: Any, unsigned: Any) -> Any:
    wide = _vector(32, signed.type.count)
    return _sum(builder, builder.mul(builder.zext(unsigned, wide), builder.sext(signed, wide)))


def _centred_dot(_: Any, a: Any, i: Any, b: Any, j: Any, width: Any) -> Any:
    """(a[i] - 128) · b[j], for rows of bytes. Processors have an instruction for signed times unsigned bytes."""
    kind = _vector(8, len(width) * LANES)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _centred(builder, _row(context, builder, a, values[0], values[1], i, kind))
        return _dot(builder, first, _row(context, builder, b, values[2], values[3], j, kind))

    return types.int32(a, i, b, j, width), generate


def _centred_square(_: Any, a: Any, i: Any, width: Any) -> Any:
    """|a[i] - 128|²."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = _row(context, builder, a, values[0], values[1], i, _vector(8, len(width) * LANES))
        wide = builder.sext(_centred(builder, row), _vector(32, row.type.count))
        return _sum(builder, builder.mul(wide, wide))

    return types.int32(a, i, width), generate


def _lanes(builder: Any, a: Any, b: Any, numbers: Iterable[int]) -> Any:
    listed = list(numbers)
    return builder.shuffle_vector(a, b, ir.Constant(_vector(32, len(listed)), listed))


def _registers(builder: Any, row: Any) -> list[Any]:
    return [_lanes(builder, row, row, range(at, at + LANES)) for at in range(0, row.type.count, LANES)]


def _dot_by_halves(builder: Any, high: list[Any], low: list[Any], unsigned: list[Any]) -> Any:
    """Eight parts of a sum. AVX2 adds products of bytes in 16 bits, where those of four registers of half bytes fit."""
    shorts, parts = _vector(16, LANES // 2), []
    for halves, worth in ((high, 16), (low, 1)):
        products = [
            _call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *pair) for pair in zip(unsigned, halves, strict=True)
        ]
        for at in range(0, len(products), 4):
            four = reduce(builder.add, products[at : at + 4])
            parts.append(_call(builder, "llvm.x86.avx2.pmadd.wd", _vector(32, 8), four, ir.Constant(shorts, worth)))
    return reduce(builder.add, parts)


def _eight_sums(builder: Any, vectors: list[Any]) -> Any:
    """Of eight vectors of eight, with the shuffles that are cheapest."""
    for lower, step in (
        ((0, 8, 1, 9, 4, 12, 5, 13), 2),
        ((0, 1, 8, 9, 4, 5, 12, 13), 2),
        ((0, 1, 2, 3, 8, 9, 10, 11), 4),
    ):
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [
            builder.add(_lanes(builder, a, b, lower), _lanes(builder, a, b, (n + step for n in lower)))
            for a, b in pairs
        ]
    return vectors[0]


def _centred_dots(_: Any, a: Any, i: Any, b: Any, first: Any, out: Any, width: Any) -> Any:
    """Fills a vector of int32 with the `centred_dot` of a[i] and each row of b from `first` on."""
    kind = _vector(8, len(width) * LANES)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        point = _centred(builder, _row(context, builder, a, values[0], values[1], i, kind))
        start, dots = (
            context.cast(builder, values[3], first, types.intp),
            context.make_array(out)(context, builder, values[4]),
        )
        number, features = start.type, context.codegen().magic_tuple()[2].split(",")

        def row(at: Any) -> Any:
            return _row(context, builder, b, values[2], builder.add(start, at), types.intp, kind)

        done = number(0)
        # Without an instruction for the whole sum, LLVM's own code takes three times as long as this.
        if "+avx2" in features and not {"+avxvnni", "+avx512vnni"} & set(features):
            high = _registers(builder, builder.ashr(point, ir.Constant(kind, 4)))
            low = _registers(builder, builder.and_(point, ir.Constant(kind, 15)))
            done = builder.and_(dots.nitems, number(-8))
            # The parts go through memory, as eight rows at once would need too many registers.
            parts = cgutils.alloca_once(builder, _vector(32, 8), _ROWS_AT_ONCE)
            with cgutils.for_range_slice(builder, number(0), done, number(_ROWS_AT_ONCE)) as (block, _):
                count = _call(builder, "llvm.smin.i64", number, builder.sub(done, block), number(_ROWS_AT_ONCE))
                with cgutils.for_range_slice(builder, number(0), count, number(1)) as (at, _):
                    own = _dot_by_halves(builder, high, low, _registers(builder, row(builder.add(block, at))))
                    builder.store(own, builder.gep(parts, [at]))
                with cgutils.for_range_slice(builder, number(0), count, number(8)) as (at, _):
                    eight = [builder.load(builder.gep(parts, [builder.add(at, number(k))])) for k in range(8)]
                    sums, place = _eight_sums(builder, eight), builder.gep(dots.data, [builder.add(block, at)])
                    builder.store(sums, builder.bitcast(place, sums.type.as_pointer()), align=4)
        with cgutils.for_range_slice(builder, done, dots.nitems, number(1)) as (at, _):
            builder.store(_dot(builder, point, row(at)), builder.gep(dots.data, [at]))

    return (
        (types.void(a, i, b, first, out, width), generate) if out.dtype == types.int32 and out.layout == "C" else None
    )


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
centred_dots = intrinsic(_centred_dots)
centred_square = intrinsic(_centred_square)
below = intrinsic(_below)
lowest_bit = intrinsic(_lowest_bit)
popcount = intrinsic(_popcount)
prefetch = intrinsic(_prefetch)
