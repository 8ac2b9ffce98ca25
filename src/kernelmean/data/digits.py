"""The decimal digits of floats: how many a value needs, and rounding to fewer.

A *place* is the power of ten of a digit: 0 for units, 1 for tens and −2 for hundredths.
"""

import numpy as np

from kernelmean.core.types import Array

FULL = 15  # the digits of a value that is not a shorter decimal
FLOAT32_DIGITS = 6  # every decimal with this many digits survives conversion to float32
_POWERS = np.array([float(f"1e{k}") for k in range(310)])


def leading_places(values: Array) -> Array:
    """The place of each value's first digit, or 0 if the value is zero or is not finite."""
    with np.errstate(all="ignore"):
        places = np.floor(np.log10(np.abs(values)))
    return np.where(np.isfinite(places), places, 0).astype(int)


def digits_and_places(values: Array) -> tuple[Array, Array]:
    """The number of significant digits of each non-zero value, and the place of the last one."""
    leading = leading_places(values)
    with np.errstate(all="ignore"):
        scaled = np.abs(values) * 10.0 ** (FULL - 2 - leading)
        is_short = np.abs(scaled - np.rint(scaled)) < 5e-16 * scaled
    whole, digits = np.where(is_short, np.rint(scaled), 1).astype(np.int64), FULL - is_short
    for zeros in 8, 4, 2, 1:
        shorter = whole // 10**zeros
        divides = shorter * 10**zeros == whole
        whole, digits = np.where(divides, shorter, whole), digits - zeros * divides
    return digits, leading - digits + 1


def to_places(values: Array, places: Array | int) -> Array:
    """Round each value so that its last digit is at the given place."""
    power = _POWERS.take(np.abs(places), mode="clip")
    with np.errstate(all="ignore"):
        down, up = np.rint(values * power) / power, np.rint(values / power) * power
    rounded = np.where(places < 0, down, up)
    return np.where(np.isfinite(rounded), rounded, values)


def to_digits(values: Array, digits: Array | int) -> Array:
    """Round each value to this many significant digits."""
    return to_places(values, leading_places(values) - digits + 1)


def nearest_float32(values: Array) -> Array:
    """The nearest float32 to each value, as a float64. Values beyond its range are kept."""
    with np.errstate(all="ignore"):
        single = values.astype(np.float32).astype(float)
    return np.where(np.isfinite(single) & (np.abs(single) > 1e-37), single, values)


def to_float32(values: Array) -> Array:
    """Round to float32, but prefer a short decimal, such as 0.1, that gives the same float32."""
    single = nearest_float32(values)
    short = to_digits(single, FLOAT32_DIGITS)
    return np.where(nearest_float32(short) == single, short, single)
