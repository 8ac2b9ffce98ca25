"""Eight numbers as one value of compiled code, so that a loop runs on eight pairs at once.

Numba vectorises long loops whose steps are independent, but neither a dynamic program nor a block
held in registers. Their vectors are spelled out here, and LLVM splits them into whatever registers
the processor has.
"""

import operator
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from kernelmean.core.compiled.jit import intrinsic, jit
from kernelmean.core.types import Array

LANES = 8  # two AVX2 registers; more would spill

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(f"kernelmean.Lanes{LANES}")


_lanes = _Lanes()
extending.register_model(_Lanes)(partial(extending.models.PrimitiveModel, be_type=_VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous float64 array, taken as having `LANES` columns. It is unchecked."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _lanes(array, types.intp), code


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _lanes), code


@intrinsic
def store_from(_: Any, array: Any, start: Any, value: Any) -> Any:
    """As `store`, but from any position of a flat array."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())
        builder.store(arguments[2], address, align=8)

    return types.void(array, types.intp, _lanes), code


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """One number in every lane."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float64), code


@intrinsic
def where_equal(_: Any, a: Any, b: Any, value: Any) -> Any:
    """`value` in the lanes where a = b, and 0 in the others."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        equal = builder.fcmp_ordered("==", arguments[0], arguments[1])
        return builder.select(equal, arguments[2], _VECTOR(None))

    return _lanes(_lanes, _lanes, _lanes), code


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _lanes(_lanes, _lanes), code

    @extending.overload(operation)
    def choose(a: Any, b: Any) -> Any:
        def run(a: Any, b: Any) -> Any:
            return apply(a, b)

        return run if a == b == _lanes else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@jit
def interleave(values: Array, starts: Array, lengths: Array, padding: float) -> Array:
    """Up to `LANES` runs of a flat array, one in each column, padded to the longest."""
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    out = np.empty((longest, LANES))
    for lane in range(LANES):
        length = lengths[lane] if lane < len(lengths) else 0
        for i in range(longest):
            out[i, lane] = values[starts[lane] + i] if i < length else padding
    return out
