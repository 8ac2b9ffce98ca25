"""A SIMD vector of eight floats, with which a compiled loop works on eight pairs at once.

Numba vectorises long loops whose steps are independent, but not a dynamic program or a block that
is held in registers. Such loops use this type, and LLVM maps it to the processor's registers.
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
    """Build an intrinsic whose code is `emit(builder, *arguments)`."""
    return signature, lambda _, builder, __, arguments: emit(builder, *arguments)


def _on_memory(signature: Signature, stride: int, emit: Callable[..., ir.Value]) -> Lowering:
    """Build an intrinsic of (array, index, *rest) that passes `emit` the indexed address."""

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
    """Read a row of a contiguous float64 array of `LANES` columns, without a bounds check."""
    return _on_memory(_lanes(array, types.intp), LANES, partial(ir.IRBuilder.load, align=8))


@intrinsic
def store(_: object, array: types.Array, row: types.Type, value: _Lanes) -> Lowering:
    """Write a row of a contiguous float64 array of `LANES` columns, without a bounds check."""
    return _on_memory(types.void(array, types.intp, _lanes), LANES, _store)


@intrinsic
def store_from(_: object, array: types.Array, start: types.Type, value: _Lanes) -> Lowering:
    """Write `LANES` values into a flat array, starting at any position."""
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
    """Copy one number into every lane."""
    return _on_values(_lanes(types.float64), partial(broadcast, count=LANES))


@intrinsic
def where_equal(_: object, a: _Lanes, b: _Lanes, value: _Lanes) -> Lowering:
    """Keep `value` in the lanes where a = b, and put 0 in the others."""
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
_define(operator.truediv, ir.IRBuilder.fdiv)


def zero_rows(count: int) -> Array:
    """A `count` × `LANES` array of zeros whose rows each start a cache line."""
    buffer = np.zeros((count + 1) * LANES)
    start = -buffer.ctypes.data // 8 % LANES
    return buffer[start : start + count * LANES].reshape(count, LANES)


@jit
def interleave(values: Array, starts: Array, lengths: Array, padding: float) -> Array:
    """Copy up to `LANES` runs of a flat array into columns, padded to the longest run."""
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    out = np.empty((longest, LANES))
    for lane in range(LANES):
        length = lengths[lane] if lane < len(lengths) else 0
        for i in range(longest):
            out[i, lane] = values[starts[lane] + i] if i < length else padding
    return out
