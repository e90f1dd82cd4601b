"""The one way in which a function becomes machine code, and a hint that kernels can give."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core.types import unliteral
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

AHEAD = 24  # steps between a `prefetch` and the use of what it fetches


def kernel(function: Function) -> Function:
    """Compile with numba: cached on disk, and releasing the GIL so that heartbeats go on.

    A kernel cannot make an array: its caller passes it any that it needs.
    """
    return _compiled(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums of floats may be taken in any order, several terms at a time.

    Division by zero is not checked.
    """
    return _compiled(function, fastmath={"reassoc"}, error_model="numpy")


def _compiled(function: Function, **options: Any) -> Function:
    # No kernel is passed to another as a value, so the wrapper for that need not be compiled.
    options |= {"cache": True, "nogil": True, "no_cfunc_wrapper": True}
    # Nor does any make an array, so none needs numba's counting of references.
    options["_nrt"] = False
    compiled: Any = numba.njit(**options)(function)
    # numba would compile a kernel again for each constant that another kernel passes to it.
    template = compiled.get_call_template
    compiled.get_call_template = lambda types, named: template([*map(unliteral, types)], named)
    return cast(Function, compiled)


def _prefetch(_: Any, array: Any, index: Any) -> tuple[Any, Callable[..., None]]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        made = context.make_array(array)(context, builder, arguments[0])
        row = context.cast(builder, arguments[1], index, numba.intp)
        offset = builder.mul(row, builder.extract_value(made.strides, 0))
        bytes_, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.gep(builder.bitcast(made.data, bytes_), [offset])
        kind = ir.FunctionType(ir.VoidType(), [bytes_, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [bytes_], kind)
        builder.call(hint, [address, flag(0), flag(3), flag(1)])  # to read, to keep, as data

    return numba.void(array, index), emit


# In a kernel, start fetching `array[index]` into the CPU cache. An index out of range is harmless.
# With millions of accounts this nearly halves the time of a fit, and of adding events to a window.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))
