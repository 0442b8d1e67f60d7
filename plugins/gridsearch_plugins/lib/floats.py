"""Sixteen float32 values as one value inside kernels, for the loops whose sums must stay in registers.

`+`, `-`, `*` and `/` work on two of them. LLVM splits them into as many registers as the processor needs.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _Floats(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("sixteen_floats")


_FLOATS = _Floats()
register_model(_Floats)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define(function: Any, instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _FLOATS if a == b == _FLOATS else None)
    lower_builtin(function, _Floats, _Floats)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values, flags=["contract"])
    )


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


def _lanes(numbers: Any) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), list(numbers))


def _repeated(builder: Any, single: Any) -> Any:
    blank = ir.Constant(ir.VectorType(single.type, WIDTH), ir.Undefined)
    first = builder.insert_element(blank, single, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, _lanes([0] * WIDTH))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, place = signature.args[:2]
    data = context.make_array(array)(context, builder, values[0]).data
    address = builder.gep(data, [context.cast(builder, values[1], place, types.intp)])
    return builder.bitcast(address, ir.VectorType(context.get_data_type(array.dtype), WIDTH).as_pointer())


def _load(_: Any, array: Any, place: Any) -> Any:
    """From this place on, in a contiguous array of float32 or of bytes that is read as if it were flat."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = builder.load(_address(context, builder, signature, values), align=1)
        return loaded if array.dtype == types.float32 else builder.uitofp(loaded, _VECTOR)

    is_fit = array.layout == "C" and array.dtype in (types.float32, types.uint8)
    return (_FLOATS(array, place), generate) if is_fit else None


def _store(_: Any, array: Any, place: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=1)

    return (types.void(array, place, value), generate) if array.layout == "C" and array.dtype == types.float32 else None


def _splat(_: Any, number: Any) -> Any:
    """One number sixteen times."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _repeated(builder, context.cast(builder, values[0], number, types.float32))

    return _FLOATS(number), generate


def _of_one(name: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32"), values)

    return intrinsic(lambda _, a: (_FLOATS(a), generate))


def _above(_: Any, a: Any, b: Any) -> Any:
    """Bit k says whether a[k] > b[k]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered(">", *values), ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(a, b), generate


def _where_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return _FLOATS(a, b, then, otherwise), generate


def _bilinear(_: Any, array: Any, place: Any, width: Any, x: Any, y: Any) -> Any:
    """Between the pixels of a float32 image that starts at this place. Each point has a pixel right of it and below."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.bitcast(_address(context, builder, signature, values), ir.FloatType().as_pointer())
        stride = context.cast(builder, values[2], width, types.int32)
        left, top = (builder.fptosi(value, _lanes(range(WIDTH)).type) for value in values[3:])
        across, down = (builder.fsub(a, builder.sitofp(b, _VECTOR)) for a, b in ((values[3], left), (values[4], top)))
        places = builder.add(builder.mul(top, _repeated(builder, stride)), left)
        starts = [builder.extract_element(places, cgutils.int32_t(n)) for n in range(WIDTH)]

        def between(a: Any, b: Any, share: Any) -> Any:
            return builder.fadd(a, builder.fmul(share, builder.fsub(b, a), flags=["contract"]), flags=["contract"])

        def along(row: Any) -> Any:
            # Two neighbours are one load of 64 bits, which is quicker than the processors' gather instructions.
            pairs = ir.Constant(ir.VectorType(ir.DoubleType(), WIDTH), ir.Undefined)
            for n, start in enumerate(starts):
                pair = builder.load(builder.bitcast(builder.gep(row, [start]), ir.DoubleType().as_pointer()), align=4)
                pairs = builder.insert_element(pairs, pair, cgutils.int32_t(n))
            both = builder.bitcast(pairs, ir.VectorType(ir.FloatType(), 2 * WIDTH))
            a, b = (builder.shuffle_vector(both, both, _lanes(range(side, 2 * WIDTH, 2))) for side in (0, 1))
            return between(a, b, across)

        return between(along(first), along(builder.gep(first, [stride])), down)

    is_fit = array.layout == "C" and array.dtype == types.float32
    return (_FLOATS(array, place, width, x, y), generate) if is_fit else None


def _lane(_: Any, a: Any, number: Any) -> Any:
    return types.float32(a, number), lambda context, builder, signature, values: builder.extract_element(*values)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _pair_sums(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(*(builder.shuffle_vector(a, b, _lanes(range(first, 2 * WIDTH, 2))) for first in (0, 1)))


def _of_two(combine: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: (_FLOATS(a, b), lambda context, builder, kinds, values: combine(builder, *values)))


def _of_all(combine: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        for step in (8, 4, 2, 1):
            value = combine(
                builder, value, builder.shuffle_vector(value, value, _lanes(n ^ step for n in range(WIDTH)))
            )
        return builder.extract_element(value, cgutils.int32_t(0))

    return intrinsic(lambda _, a: (types.float32(a), generate))


load, store, splat, lane = map(intrinsic, (_load, _store, _splat, _lane))
above, where_above, bilinear = map(intrinsic, (_above, _where_above, _bilinear))
root, absolute = _of_one("sqrt"), _of_one("fabs")
larger, smaller = _of_two(_larger), _of_two(_smaller)
pair_sums = _of_two(_pair_sums)
"""a[0] + a[1], a[2] + a[3] and so on, and then the same of b."""
largest, smallest, total = _of_all(_larger), _of_all(_smaller), _of_all(ir.IRBuilder.fadd)
