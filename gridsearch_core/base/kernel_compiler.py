"""numba's compiler, less the work that kernels do not need. It changes nothing for a host program's own functions.

It rests on numba's private parts. Whatever it raises, `kernels.py` compiles the kernel in the ordinary way.
"""

from collections.abc import Callable
from copy import copy
from types import BuiltinFunctionType, CodeType, FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.dispatcher import Dispatcher
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from .kernel_builtins import BUILTINS, NUMPY

_ARRAY = numba.types.Array
_WRAPPERS = ("wrapper", "cfunc_wrapper")
# Both are used only under numba's compiler lock.
_BEGUN_PARTS: set[Any] = set()
_SIGNATURES: dict[Any, Any] = {}


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    """The code of a kernel that Python calls. Its wrappers only unpack arguments, and are not worth optimizing."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions if module.name in _WRAPPERS else ():
            if not function.is_declaration:
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        if module.name not in _WRAPPERS:
            super()._optimize_functions(module)


class _Part(_Whole):
    """The code of a kernel that another calls. It is optimized and turned into machine code only inside its callers."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # numba writes the address of each function's Python constants into a variable, so those must exist.
        whole = self._final_module
        variables = [str(one) for one in whole.global_variables if one.linkage == llvm.Linkage.common]
        self._final_module = llvm.parse_assembly("\n".join(variables))
        self._final_module.triple, self._final_module.data_layout = whole.triple, whole.data_layout
        super()._finalize_final_module()
        self._final_module = whole


@register_pass(mutates_CFG=True, analysis_only=False)
class _ArrayRewrites(NopythonRewrites):  # type: ignore[misc]
    """These fuse arithmetic on whole arrays into one loop, and few kernels have any."""

    _name = "gridsearch_array_rewrites"

    def run_pass(self, state: Any) -> bool:
        def is_arithmetic(step: Any) -> bool:
            if step.op == "call":
                return isinstance(getattr(state.typemap[step.func.name], "typing_key", None), np.ufunc)
            return step.op in ("binop", "unary")

        on_arrays = (step for step, kinds in state.calltypes.items() if kinds and isinstance(kinds.return_type, _ARRAY))
        return any(map(is_arithmetic, on_arrays)) and bool(super().run_pass(state))


class _Passes(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_ArrayRewrites if one is NopythonRewrites else one, about) for one, about in pipeline.passes
        ]
        if not any(isinstance(constant, CodeType) for constant in self.state.func_id.code.co_consts):
            pipeline.passes = [step for step in pipeline.passes if step[0] is not InlineClosureLikes]
        pipeline.finalize()
        return [pipeline]


class _PartCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        if function in _BEGUN_PARTS:
            raise NotImplementedError("numba would not know that the copy with stand-ins calls itself.")
        _BEGUN_PARTS.add(function)
        try:
            return compiled_quickly(self.state, function, _Part)
        finally:
            _BEGUN_PARTS.remove(function)


def compiled_quickly(state: Any, function: Any, kind: type[_Whole] = _Whole) -> Any:
    """`state` is that of numba's compiler for this function."""
    library = kind(state.targetctx.codegen(), function.__qualname__)
    library.enable_object_caching()
    typing = _remembering(state.typingctx)
    target = state.targetctx.subtarget(typing_context=typing)
    compiler = _Passes(typing, target, library, state.args, state.return_type, state.flags, state.locals)
    result = compiler.compile_extra(_with_stand_ins(function))
    if any(isinstance(one, numba.types.FunctionType) for one in result.fndesc.typemap.values()):
        raise NotImplementedError("A kernel that is held in a variable needs machine code of its own.")
    return result


class _Operator(numba.types.Function):  # type: ignore[misc]
    """For every `+` or `[]`, numba would try all that it knows of that operator, NumPy's loops included, many times."""

    def get_call_type(self, typing: Any, arguments: Any, keywords: Any) -> Any:
        if (key := (self, tuple(arguments), tuple(keywords))) not in _SIGNATURES:
            _SIGNATURES[key] = super().get_call_type(typing, arguments, keywords)
        return _SIGNATURES[key]


def _remembering(typing: Any) -> Any:
    def type_of(value: object) -> Any:
        found = typing.resolve_value_type(value)
        is_operator = isinstance(value, BuiltinFunctionType) and value.__module__ == "_operator"
        return _Operator(found.templates) if is_operator else found

    remembering = copy(typing)
    remembering.resolve_value_type = type_of
    return remembering


def _with_stand_ins(function: Any) -> Callable[..., Any]:
    names = BUILTINS | function.__globals__
    for name, value in names.items():
        if value is np:
            names[name] = NUMPY
        elif isinstance(value, Dispatcher) and hasattr(value, "is_gridsearch_kernel"):
            names[name] = _as_part(value)
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)


def _as_part(kernel: Any) -> Any:
    if not hasattr(kernel, "as_part"):
        options = kernel.targetoptions | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        kernel.as_part = numba.jit(pipeline_class=_PartCompiler, **options)(kernel.py_func)
    return kernel.as_part
