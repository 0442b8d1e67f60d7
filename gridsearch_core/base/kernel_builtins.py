"""Stand-ins for what nearly every kernel calls. They write their instructions straight into the kernel.

numba's own are functions, which it compiles one by one for every combination of types. These take only the usual
arguments, and a kernel that gives others is compiled without them.
"""

import operator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np import arrayobj

_REAL = types.Integer | types.Float


def _extreme(beats: Any) -> Any:
    """As in Python, a later number wins only if it beats the best so far, which NaN never does."""

    def extreme(typing: Any, *numbers: Any) -> Any:
        if len(numbers) < 2 or not all(isinstance(number, _REAL) for number in numbers):
            return None
        common = typing.unify_types(*numbers)

        def generate(context: Any, builder: Any, _: Any, packed: Any) -> Any:
            given = zip(cgutils.unpack_tuple(builder, packed[0]), numbers, strict=True)
            best, *others = (context.cast(builder, value, kind, common) for value, kind in given)
            compare = context.get_function(beats, types.boolean(common, common))
            for other in others:
                best = builder.select(compare(builder, (other, best)), other, best)
            return best

        return common(types.StarArgTuple.from_types(numbers)), generate

    return intrinsic(extreme)


def _integer(_: Any, number: Any) -> Any:
    result = number if isinstance(number, types.Integer) else types.intp

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return context.cast(builder, values[0], number, result)

    return (result(number), generate) if isinstance(number, _REAL) else None


def _allocated(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    shape = arrayobj._parse_shape(context, builder, signature.args[0], values[0])
    return arrayobj._empty_nd_impl(context, builder, signature.return_type, shape)


def _array_type(shape: Any, dtype: Any) -> Any:
    sides = shape.types if isinstance(shape, types.BaseTuple) else (shape,)
    if not all(isinstance(side, types.Integer) for side in sides):
        raise TypeError("The sides of an array are integers.")
    return types.Array(types.float64 if dtype is None else dtype.dtype, len(sides), "C")


def _empty(_: Any, shape: Any, dtype: Any = None) -> Any:
    return _array_type(shape, dtype)(shape, dtype or types.none), lambda *call: _allocated(*call)._getvalue()


def _zeros(_: Any, shape: Any, dtype: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = _allocated(context, builder, signature, values)
        cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
        return array._getvalue()

    return _array_type(shape, dtype)(shape, dtype or types.none), generate


def _full(_: Any, shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    result = _array_type(shape, dtype).copy(dtype=fill_value if dtype is None else dtype.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = _allocated(context, builder, signature, values)
        value = context.cast(builder, values[1], fill_value, result.dtype)
        with cgutils.for_range(builder, array.nitems) as loop:
            context.pack_value(builder, result.dtype, value, builder.gep(array.data, [loop.index]))
        return array._getvalue()

    return (result(shape, fill_value, dtype or types.none), generate) if isinstance(fill_value, _REAL) else None


NUMPY = ModuleType("numpy")
vars(NUMPY).update(__getattr__=partial(getattr, np))
vars(NUMPY).update(empty=intrinsic(_empty), zeros=intrinsic(_zeros), full=intrinsic(_full))
BUILTINS = {"min": _extreme(operator.lt), "max": _extreme(operator.gt), "int": intrinsic(_integer)}
