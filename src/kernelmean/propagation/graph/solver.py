"""Jacobi-preconditioned conjugate gradients through the incidence matrix, eight columns at once.

A small residual proves nothing when γ is tiny or a path is long, so the stopping rule bounds the
error itself. M = diag(anchor) + γ Lap has an inverse without negative entries. So for any u with
g = Mu > 0, the error of a solution with residual r is at most max(u) · maxᵢ |rᵢ|/gᵢ.
"""

from collections.abc import Callable

import numpy as np

from kernelmean.core.compiled.jit import jit
from kernelmean.core.compiled.lanes import LANES, larger, load, prefetch, splat, store, zero_rows
from kernelmean.core.threads import check_stop, run_tasks
from kernelmean.core.types import Array
from kernelmean.propagation.graph.laplacian import Laplacian

TOLERANCE = 1e-6  # the largest error in a probability
MOST_STEPS = 20_000

_CHEAP = 2**20  # a solve whose step costs less than this aims at _FINE_AIM instead
_FINE_AIM = 1e-11
_LOOK_AHEAD = 24  # how many members ahead the rows are prefetched


class Columns:
    """Collects the columns of a solution."""

    def __init__(self, count: int, width: int) -> None:
        self.values = np.empty((count, width))

    def add(self, columns: slice, part: Array) -> None:
        self.values[:, columns] = part

    def matrix(self) -> Array:
        return self.values


class LinearSystem:
    """The matrix M = diag(anchor) + γ Lap. Each component needs a node with a positive anchor."""

    def __init__(self, laplacian: Laplacian, gamma: float, anchor: Array) -> None:
        self.laplacian, self.count, self.cost = laplacian, laplacian.count, laplacian.cost
        self.diagonal = anchor + gamma * laplacian.diagonal
        self.inverse = 1 / self.diagonal
        pulls = gamma * laplacian.weights / laplacian.sizes
        self.parts = anchor + gamma * laplacian.degrees, laplacian.ends, laplacian.members, pulls
        # The gain max(u)/g turns residuals into error bounds. With anchors everywhere, u = 1.
        firm = np.all(anchor > 1e-7 * self.diagonal)
        self.gain = 1 / anchor if firm else self._gain_without_anchors()

    def solve(
        self,
        rows: Array | slice,
        right: Callable[[slice], Array],
        width: int,
        collect: Callable[[slice, Array], object],
        tolerance: float = TOLERANCE,
    ) -> None:
        """Solve MX = B, where B is `right(columns)` in `rows` and 0 elsewhere.

        `collect(columns, X[:, columns])` is called in order, so X need not be held in memory.
        """
        aim = _FINE_AIM if self.cost * width <= _CHEAP else tolerance
        count = -(-width // LANES)
        blocks = [slice(width * i // count, width * (i + 1) // count) for i in range(count)]

        def work(columns: slice) -> tuple[slice, Array, float, int]:
            used = columns.stop - columns.start
            target = np.zeros((self.count, LANES))
            target[rows, :used] = right(columns)
            solution, bound, steps = self._refine(target, self.gain, aim)
            return columns, solution[:, :used], bound, steps

        def record(result: tuple[slice, Array, float, int]) -> None:
            columns, solution, bound, steps = result
            self.laplacian.solver_steps = max(self.laplacian.solver_steps, steps)
            self.laplacian.converged &= bound <= tolerance
            collect(columns, solution)

        run_tasks(work, blocks, record, description="Propagating")

    def solved(
        self, right: Array, rows: Array | slice = slice(None), tolerance: float = TOLERANCE
    ) -> Array:
        """As `solve`, but B is given and X is returned as an array."""
        out = Columns(self.count, right.shape[1])
        self.solve(rows, lambda columns: right[:, columns], right.shape[1], out.add, tolerance)
        return out.values

    def _gain_without_anchors(self) -> Array:
        """The gain from a rough solution of Mu = diag(M), or a huge number if that solve fails."""
        target = np.zeros((self.count, LANES))
        target[:, 0] = self.diagonal
        solution, miss, _ = self._refine(target, self.inverse, 0.25)
        return self.inverse * (solution.max() / (1 - miss) if miss < 1 else 1e30)

    def _refine(self, target: Array, gain: Array, aim: float) -> tuple[Array, float, int]:
        """Solve for eight columns. Returns the solution, its error bound, and the steps taken."""
        x, residual, direction, image = (zero_rows(self.count) for _ in range(4))
        residual[:] = target
        steps, bound, stride = 0, np.inf, max(1, 2**25 // self.cost)
        # The recurrence drifts from the true residual, so restart from that while it helps.
        while steps < MOST_STEPS:
            last = np.full(LANES, np.inf)
            state = x, residual, direction, image, last
            taken = stride
            while taken == stride and steps < MOST_STEPS:
                check_stop()
                most = min(stride, MOST_STEPS - steps)
                taken = _iterate(*self.parts, self.inverse, gain, *state, aim, most)
                steps += taken
            np.multiply(self.parts[0][:, None], x, out=image)
            _pull(*self.parts[1:], x, image, last)
            np.subtract(target, image, out=residual)
            np.multiply(residual, gain[:, None], out=image)
            before, bound = bound, float(max(image.max(), -image.min()))
            if not aim < bound < before / 2:
                break
        if not np.isfinite(bound):
            return np.zeros_like(x), np.inf, steps
        return x, bound, steps


@jit
def _pull(ends: Array, members: Array, pulls: Array, x: Array, image: Array, form: Array) -> None:
    """Subtract B diag(pulls) Bᵀx from `image`, and its product with x from `form`."""
    total = load(form, 0)
    for edge in range(len(pulls)):
        edge_sum = splat(0.0)
        for k in range(ends[edge], ends[edge + 1]):
            ahead = members[np.minimum(np.int64(k) + _LOOK_AHEAD, len(members) - 1)]
            prefetch(x, ahead)
            prefetch(image, ahead)
            edge_sum = edge_sum + load(x, members[k])
        share = splat(-pulls[edge]) * edge_sum
        total = total + share * edge_sum
        for k in range(ends[edge], ends[edge + 1]):
            store(image, members[k], load(image, members[k]) + share)
    store(form, 0, total)


@jit
def _iterate(
    own: Array,
    ends: Array,
    members: Array,
    pulls: Array,
    inverse: Array,
    gain: Array,
    x: Array,
    residual: Array,
    direction: Array,
    image: Array,
    last: Array,
    aim: float,
    most: int,
) -> int:
    """Take up to `most` steps, until gain × residual is within `aim`, and return their number.

    `last` carries rᵀD⁻¹r from one call to the next. It starts infinite.
    """
    size, worst, ratio, form = np.empty(LANES), np.empty(LANES), np.empty(LANES), np.empty(LANES)
    zero = length = splat(0.0)
    for step in range(most + 1):
        total = peak = zero
        for i in range(len(own)):
            store(x, i, load(x, i) + length * load(direction, i))
            r = load(residual, i) - length * load(image, i)
            store(residual, i, r)
            total = total + splat(inverse[i]) * r * r
            error = splat(gain[i]) * r
            peak = larger(error * error, peak)
        store(size, 0, total)
        store(worst, 0, peak)
        unfinished = False
        for j in range(LANES):
            active = worst[j] > aim * aim and size[j] > 0
            unfinished |= active
            size[j] = size[j] if active else 0.0
            ratio[j] = size[j] / last[j] if active else 0.0
        if step == most or not unfinished:
            break

        kept, total = load(ratio, 0), zero
        for i in range(len(own)):
            p = splat(inverse[i]) * load(residual, i) + kept * load(direction, i)
            q = splat(own[i]) * p
            store(direction, i, p)
            store(image, i, q)
            total = total + p * q
        store(form, 0, total)
        _pull(ends, members, pulls, direction, image, form)
        for j in range(LANES):
            last[j] = size[j]
            ratio[j] = size[j] / form[j] if form[j] > 0 else 0.0
        length = load(ratio, 0)
    return step
