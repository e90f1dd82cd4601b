"""The one way in which a function becomes machine code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with numba: cached on disk, and releasing the GIL so that heartbeats go on."""
    return cast(Function, numba.njit(cache=True, nogil=True)(function))
