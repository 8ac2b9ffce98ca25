"""Checks of scalar arguments. Each returns the checked value or raises an `InputError`."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeGuard

import numpy as np

from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Seed


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def positive(value: object, name: str, *, or_zero: bool = False, most: float = math.inf) -> float:
    """Require a finite number above 0 (or equal to 0, with `or_zero`) and at most `most`."""
    if not _is_number(value) or not 0 <= value <= most or (value == 0 and not or_zero):
        wanted = "0 or more" if or_zero else "above 0"
        limit = f" and at most {most:g}" if most < math.inf else ""
        raise InputError(f"{name} must be a finite number, {wanted}{limit}; got {value!r}.")
    return float(value)


def fraction(value: object, name: str, *, below: float = 1.0, or_zero: bool = False) -> float:
    """Require a number above 0 (or equal to 0, with `or_zero`) and less than `below`."""
    if not _is_number(value) or not 0 <= value < below or (value == 0 and not or_zero):
        wanted = "at least 0" if or_zero else "above 0"
        raise InputError(
            f"{name} must be {wanted} and below {below:g} (write 5% as 0.05); got {value!r}."
        )
    return float(value)


def whole(value: object, name: str, *, least: int = 1) -> int:
    """Require an integer of at least `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more; got {value!r}.")
    return int(value)


def one_of(value: object, name: str, choices: Collection[str]) -> str:
    """Require one of the strings in `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices, 50)}; got {value!r}.")
    return value


def generator(rng: Seed) -> np.random.Generator:
    """Convert an `rng` argument to a NumPy generator."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng must be a seed (a whole number, 0 or more) or a NumPy Generator; got {rng!r}."
        ) from None
