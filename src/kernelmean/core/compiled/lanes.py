"""Eight numbers as one value of compiled code, so that a loop runs on eight pairs at once.

Numba vectorises long loops whose steps are independent, but neither a dynamic program nor a block
held in registers. Their vectors are spelled out here, and LLVM splits them into whatever registers
the processor has.
"""

import operator
from collections.abc import Callable
from functools import partial

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.base import BaseContext
from numba.core.typing import Signature

from kernelmean.core.compiled.jit import Lowering, Values, broadcast, intrinsic, jit
from kernelmean.core.types import Array

LANES = 8  # two AVX2 registers, and one cache line; more would spill

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(f"kernelmean.Lanes{LANES}")


_lanes = _Lanes()
extending.register_model(_Lanes)(partial(extending.models.PrimitiveModel, be_type=_VECTOR))


def _on_values(signature: Signature, emit: Callable[..., ir.Value]) -> Lowering:
    """The code `emit(builder, *arguments)`."""
    return signature, lambda _, builder, __, arguments: emit(builder, *arguments)


def _on_memory(signature: Signature, stride: int, emit: Callable[..., ir.Value]) -> Lowering:
    """The code `emit(builder, &array[stride × index], *rest)`, for (array, index, *rest)."""

    def code(context: BaseContext, builder: ir.IRBuilder, _: Signature, given: Values) -> ir.Value:
        array, index, *rest = given
        data = context.make_array(signature.args[0])(context, builder, array).data
        address = builder.gep(data, [builder.mul(index, index.type(stride))])
        result = emit(builder, builder.bitcast(address, _VECTOR.as_pointer()), *rest)
        return None if signature.return_type == types.void else result

    return signature, code


def _store(builder: ir.IRBuilder, address: ir.Value, value: ir.Value) -> ir.Value:
    return builder.store(value, address, align=8)


@intrinsic
def load(_: object, array: types.Array, row: types.Type) -> Lowering:
    """A row of a contiguous float64 array, taken as having `LANES` columns. It is unchecked."""
    return _on_memory(_lanes(array, types.intp), LANES, partial(ir.IRBuilder.load, align=8))


@intrinsic
def store(_: object, array: types.Array, row: types.Type, value: _Lanes) -> Lowering:
    """The reverse of `load`."""
    return _on_memory(types.void(array, types.intp, _lanes), LANES, _store)


@intrinsic
def store_from(_: object, array: types.Array, start: types.Type, value: _Lanes) -> Lowering:
    """As `store`, but from any position of a flat array."""
    return _on_memory(types.void(array, types.intp, _lanes), 1, _store)


@intrinsic
def prefetch(_: object, array: types.Array, row: types.Type) -> Lowering:
    """Start to bring a row into the cache."""

    def emit(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        return builder.call(hint, [address, flag(0), flag(3), flag(1)])  # read, keep close, data

    return _on_memory(types.void(array, types.intp), LANES, emit)


@intrinsic
def splat(_: object, number: types.Type) -> Lowering:
    """One number in every lane."""
    return _on_values(_lanes(types.float64), partial(broadcast, count=LANES))


@intrinsic
def where_equal(_: object, a: _Lanes, b: _Lanes, value: _Lanes) -> Lowering:
    """`value` in the lanes where a = b, and 0 in the others."""
    return _on_values(
        _lanes(_lanes, _lanes, _lanes),
        lambda builder, x, y, v: builder.select(builder.fcmp_ordered("==", x, y), v, _VECTOR(None)),
    )


@intrinsic
def larger(_: object, a: _Lanes, b: _Lanes) -> Lowering:
    """The larger of a and b in each lane."""
    return _on_values(
        _lanes(_lanes, _lanes),
        lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y),
    )


def _define(operation: Callable[..., object], instruction: Callable[..., ir.Value]) -> None:
    @intrinsic
    def apply(_: object, a: _Lanes, b: _Lanes) -> Lowering:
        return _on_values(_lanes(_lanes, _lanes), partial(instruction, flags=["contract"]))

    @extending.overload(operation)
    def choose(a: types.Type, b: types.Type) -> Callable[..., _Lanes] | None:
        def run(a: types.Type, b: types.Type) -> _Lanes:
            return apply(a, b)

        return run if a == b == _lanes else None


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)


def zero_rows(count: int) -> Array:
    """A `count` × `LANES` array of zeros whose rows each start a cache line."""
    buffer = np.zeros((count + 1) * LANES)
    start = -buffer.ctypes.data // 8 % LANES
    return buffer[start : start + count * LANES].reshape(count, LANES)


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
