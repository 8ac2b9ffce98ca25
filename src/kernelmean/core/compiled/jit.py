"""Compilation with Numba, and exponentials that it can vectorise."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.base import BaseContext
from numba.core.typing import Signature

from kernelmean.core.compiled.cache import CheckedCache
from kernelmean.core.types import Array

Function = TypeVar("Function", bound=Callable[..., object])
Values: TypeAlias = Sequence[ir.Value]
Lowering: TypeAlias = tuple[Signature, Callable[..., ir.Value]]  # what an intrinsic returns

intrinsic: Any = extending.intrinsic  # its annotations do not describe calls from compiled code


def jit(function: Function) -> Function:
    """Compile a serial loop that releases the GIL. Multiply-adds may fuse; NaN and ∞ survive."""
    return _compile(function, fastmath={"contract"})


def jit_reduction(function: Function) -> Function:
    """Like `jit`, but sums may be reordered to vectorise them. That would break `exp`."""
    return _compile(function, fastmath={"contract", "reassoc", "nsz"})


def inline(function: Function) -> Function:
    """Compile a small function into each of its compiled callers."""
    return _compile(function, fastmath={"contract"}, inline="always")


def _compile(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError, OSError):  # no folder is writable, so compile in each process
        compiled._cache = CheckedCache(function)  # where `cache=True` puts Numba's own
    return compiled


@intrinsic
def stopped(_: object, stop: types.Type) -> Lowering:
    """Read the flag that `interruptible` passes. The read is atomic, so it stays in the loop."""

    def code(_: BaseContext, builder: ir.IRBuilder, __: Signature, arguments: Values) -> ir.Value:
        byte = ir.IntType(8)
        flag = builder.load_atomic(
            builder.inttoptr(arguments[0], byte.as_pointer()), "monotonic", 1
        )
        return builder.icmp_unsigned("!=", flag, byte(0))

    return types.boolean(types.intp), code


_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it rounds to an integer, and biases it as an exponent
_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_C = tuple(1 / math.factorial(k) for k in range(13))


@inline
def exp(x: float) -> float:
    """Compute eˣ in compiled code, to a few ulps. x must be at most 700; below −690 it gives 0."""
    shifted = x * _LOG2_E + _ROUNDER
    k = shifted - _ROUNDER
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    s = r * r
    # The Taylor series, as two short chains in r² that the processor overlaps.
    even = ((((_C[12] * s + _C[10]) * s + _C[8]) * s + _C[6]) * s + _C[4]) * s + _C[2]
    odd = (((_C[11] * s + _C[9]) * s + _C[7]) * s + _C[5]) * s + _C[3]
    series = ((odd * r + even) * s + r) + 1.0
    power = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    return 0.0 if x < -690.0 else series * power


_AT_ONCE = 16  # four AVX2 registers, whose chains of multiply-adds overlap
# 2ʳ from the highest power down, interpolated at Chebyshev's nodes on [−½, ½].
_POWER_OF_TWO = (
    7.070977866508138e-09,
    1.0205905413765595e-07,
    1.3215451633221434e-06,
    1.5252672924850737e-05,
    0.00015403530424776529,
    0.0013333558200794592,
    0.009618129107618665,
    0.05550410866465167,
    0.24022650695910075,
    0.6931471805599462,
    1.0,
)


@inline
def decay(values: Array, rate: float) -> None:
    """Replace each v ≥ 0 of a contiguous array by exp(−rate·v), quicker than a loop of `exp`."""
    whole = len(values) - len(values) % _AT_ONCE
    for start in range(0, whole, _AT_ONCE):
        _powers_of_two(values, start, -rate * _LOG2_E)
    for i in range(whole, len(values)):
        values[i] = exp(-rate * values[i])


def broadcast(builder: ir.IRBuilder, number: ir.Value, count: int) -> ir.Value:
    """Emit the code for a vector that holds `count` copies of a number."""
    zeros = ir.VectorType(ir.DoubleType(), count)(None)
    first = builder.insert_element(zeros, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))


@intrinsic
def _powers_of_two(
    _: object, values: types.Array, start: types.Type, factor: types.Type
) -> Lowering:
    """Replace each of the `_AT_ONCE` values v from position `start` by 2^(factor·v)."""
    floats, integers = (ir.VectorType(kind, _AT_ONCE) for kind in (ir.DoubleType(), ir.IntType(64)))
    lowest, rounder, *terms = (floats([v] * _AT_ONCE) for v in (-1023.0, _ROUNDER, *_POWER_OF_TWO))

    def code(context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: Values) -> None:
        data = context.make_array(values)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), floats.as_pointer())
        factors = broadcast(builder, arguments[2], _AT_ONCE)
        t = builder.fmul(builder.load(address, align=8), factors)
        t = builder.select(builder.fcmp_ordered(">", lowest, t), lowest, t)  # whose power is 0
        shifted = builder.fadd(t, rounder)
        r, series = builder.fsub(t, builder.fsub(shifted, rounder)), terms[0]
        for term in terms[1:]:
            product = builder.fmul(series, r, flags=["contract"])
            series = builder.fadd(product, term, flags=["contract"])
        power = builder.shl(builder.bitcast(shifted, integers), integers([52] * _AT_ONCE))
        builder.store(builder.fmul(series, builder.bitcast(power, floats)), address, align=8)

    return types.void(values, types.intp, types.float64), code
