"""How kernels are compiled, and how they call SciPy's BLAS and LAPACK."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},  # infinities are meaningful, so no "ninf"
    "no_cfunc_wrapper": True,
    "_nrt": False,  # kernels allocate nothing, so they need not count references to arrays
}

LOWER, NO, RIGHT, TRANSPOSE, VECTORS = (np.uint8(ord(flag)) for flag in "LNRTV")


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls, caching it on disk where that is possible."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no writable cache folder
        return njit(**_OPTIONS)(function)


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels of the same file call."""
    return njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def _fortran(library: str, name: str) -> Any:
    """Bind a routine for use in kernels, which pass it scalars, arrays or `(array, offset)`.

    Unlike `np.dot` and `scipy.linalg`, this works in place on part of a matrix. The routine
    is linked by name, so that kernels stay cacheable.
    """
    symbol = f"skvarpro_{name}"
    binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def address(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.BaseTuple):
                array, offset = cgutils.unpack_tuple(builder, value)
                return builder.gep(address(kind[0], array), [offset])
            if isinstance(kind, types.Integer) and kind.bitwidth > 32:
                value = builder.trunc(value, ir.IntType(32))
            return cgutils.alloca_once_value(builder, value)

        arguments = zip(signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True)
        pointers = [builder.bitcast(address(*pair), cgutils.voidptr_t) for pair in arguments]
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), pointers)
        return context.get_dummy_value()

    def routine(context: Any, *arguments: Any) -> Any:
        return types.void(types.StarArgTuple.from_types(arguments)), generate

    return intrinsic(routine)


daxpy, dcopy, dgemm, dgemv, drot, dsyrk, dtrsm, dtrsv = (
    _fortran("blas", name)
    for name in ("daxpy", "dcopy", "dgemm", "dgemv", "drot", "dsyrk", "dtrsm", "dtrsv")
)
dposv, dpotrf, dpstrf, dsyev = (
    _fortran("lapack", name) for name in ("dposv", "dpotrf", "dpstrf", "dsyev")
)
