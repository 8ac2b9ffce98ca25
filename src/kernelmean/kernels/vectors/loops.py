"""The compiled loops of `distances.py`."""

import numpy as np

from kernelmean.core.compiled.jit import decay, exp, inline, jit, jit_reduction
from kernelmean.core.compiled.lanes import LANES, load, splat, store_from, where_equal
from kernelmean.core.types import Array
from kernelmean.engine.row_sums import sum_rows
from kernelmean.kernels.vectors.profiles import CANCELS, MISMATCH, Profile, Shape

_ROWS = 3  # rows of a tile that are held in registers at once; a fourth would not fit
_CACHED = 16 * _ROWS, 32 * LANES  # a piece of a tile that is summed before it leaves the cache

_Points = tuple[Array, ...]  # the parts of a bundle from `points`


@inline
def _scaled(value: float, unit: float) -> float:
    return min(max(value * unit, -1e307), 1e307)


@jit
def _packed(numbers: Array, codes: Array, unit: float, count: np.intp) -> Array:
    """Lay out scaled numbers, then codes, as (panels, columns, `count` points), padded with 0."""
    width = numbers.shape[1]
    out = np.zeros((-(-len(numbers) // count), width + codes.shape[1], count))
    for i in range(len(numbers)):
        panel, place = divmod(i, count)
        for k in range(width):
            out[panel, k, place] = _scaled(numbers[i, k], unit)
        for k in range(codes.shape[1]):
            out[panel, width + k, place] = codes[i, k]
    return out


@jit
def panels(a: _Points, b: _Points, unit: float) -> tuple[Array, Array]:
    return _packed(a[0], a[1], unit, np.intp(_ROWS)), _packed(b[0], b[1], unit, np.intp(LANES))


@jit
def narrow_sums(a: _Points, b: _Points, labels: Array, weights: Array, shape: Shape) -> Array:
    x, y = a[0], b[0]
    rows, columns = panels(a, b, shape[0])
    out, (height, width) = np.zeros((labels[-1] - labels[0] + 1, len(y))), _CACHED
    for j in range(0, len(y), width):
        others, length = columns[j // LANES : (j + width) // LANES], min(width, len(y) - j)
        for i in range(0, len(x), height):
            own, count = rows[i // _ROWS : (i + height) // _ROWS], min(height, len(x) - i)
            flat = narrow_tile(own, others, x.shape[1], length, shape)
            tile = flat[: count * length].reshape(count, length)
            sums = sum_rows(tile, labels[i : i + count], weights[i : i + count])
            for k in range(len(sums)):
                total = out[labels[i] - labels[0] + k, j : j + length]
                for column in range(length):
                    total[column] += sums[k, column]
    return out


@jit
def narrow_tile(x: Array, y: Array, numbers: int, length: int, shape: Shape) -> Array:
    """Compute a flattened tile with rows of `length`, in blocks that fit in registers."""
    unit, scale, profile = shape
    out, depth = np.empty(len(x) * _ROWS * length + LANES), x.shape[1]
    step = splat(MISMATCH * unit * unit)
    for i in range(len(x)):
        start = i * _ROWS * length
        for j in range(len(y) - 1, -1, -1):  # backwards, to overwrite what the last panel spills
            a = b = c = splat(0.0)
            for k in range(numbers):
                others = load(y, j * depth + k)
                p, q = others - splat(x[i, k, 0]), others - splat(x[i, k, 1])
                r = others - splat(x[i, k, 2])
                a, b, c = a + p * p, b + q * q, c + r * r
            for k in range(numbers, depth):
                others = load(y, j * depth + k)
                a = a + (step - where_equal(others, splat(x[i, k, 0]), step))
                b = b + (step - where_equal(others, splat(x[i, k, 1]), step))
                c = c + (step - where_equal(others, splat(x[i, k, 2]), step))
            store_from(out, start + j * LANES, a)
            store_from(out, start + j * LANES + length, b)
            store_from(out, start + j * LANES + 2 * length, c)
        _apply_profile(out[start : start + _ROWS * length], scale, profile)
    return out


@jit
def wide_tile(out: Array, a: _Points, b: _Points, shape: Shape) -> Array:
    (x, x_codes, _, x_norms), (y, y_codes, _, y_norms) = a, b
    unit, scale, profile = shape
    code_columns = np.ascontiguousarray(y_codes.T)
    for i in range(len(x)):
        row, norm, doubtful = out[i], x_norms[i], 0
        for j in range(len(row)):
            square = norm + y_norms[j] - 2 * row[j]
            sound = square > CANCELS * (norm + y_norms[j]) + 1e-280  # false after an overflow
            row[j] = square * unit * unit if sound else -1.0
            doubtful += not sound
        if doubtful:
            for j in range(len(row)):
                if row[j] < 0:
                    row[j] = _squared_distance(x[i], y[j], unit)
        for k in range(x_codes.shape[1]):
            code, others = x_codes[i, k], code_columns[k]
            for j in range(len(row)):
                row[j] += MISMATCH * unit * unit if others[j] != code else 0.0
        _apply_profile(row, scale, profile)
    return out


@jit_reduction
def _squared_distance(x: Array, y: Array, unit: float) -> float:
    total = 0.0
    for k in range(len(x)):
        total += _scaled(x[k] - y[k], unit) ** 2
    return total


@jit
def _apply_profile(row: Array, scale: float, profile: int) -> None:
    """Replace squared distances, which `scale` takes to bandwidths, by the profile's values."""
    if profile == Profile.GAUSSIAN:
        decay(row, 0.5 * scale)
    elif profile == Profile.DISTANCE:
        for j in range(len(row)):
            row[j] = np.sqrt(scale * row[j])
    elif profile == Profile.MULTIQUADRIC:
        for j in range(len(row)):
            row[j] = 1 / np.sqrt(1 + scale * row[j])
    else:  # the Matérn family, of which Laplace is the first
        order = profile - Profile.LAPLACE.value
        linear, quadratic = min(order, 1), (order == 2) / 3
        for j in range(len(row)):
            r = min(np.sqrt((2 * order + 1) * scale * row[j]), 1e3)
            row[j] = (1 + r * (linear + r * quadratic)) * exp(-r)
