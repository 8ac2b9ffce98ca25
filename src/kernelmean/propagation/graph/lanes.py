"""What the solver needs beside `kernels.lanes`. A row of eight doubles is one cache line."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from kernelmean.core.compiled.jit import intrinsic
from kernelmean.core.compiled.lanes import LANES
from kernelmean.core.types import Array


def zero_rows(count: int) -> Array:
    """A `count` × LANES array of zeros whose rows each start a cache line."""
    buffer = np.zeros((count + 1) * LANES)
    start = -buffer.ctypes.data // 8 % LANES
    return buffer[start : start + count * LANES].reshape(count, LANES)


@intrinsic
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Start to bring a row of such an array into the cache."""

    def code(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        data, flag = context.make_array(array)(context, builder, arguments[0]).data, ir.IntType(32)
        address = builder.gep(data, [builder.mul(arguments[1], arguments[1].type(LANES))])
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(hint, [address, flag(0), flag(3), flag(1)])  # read, keep close, data

    return types.void(array, types.intp), code


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """The larger of a and b in each lane."""

    def code(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return a(a, b), code
