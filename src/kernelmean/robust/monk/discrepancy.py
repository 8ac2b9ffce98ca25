"""The MONK estimate of the MMD, which puts a median of means inside the MMD's supremum.

Throughout, d_q is the mean embedding of block q of x minus that of block q of y.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Data, Seed
from kernelmean.embedding.embedding import Embedding, require_semidefinite
from kernelmean.embedding.samples import Samples
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel
from kernelmean.robust.centre import ROUNDING
from kernelmean.robust.monk import blocks as blocking
from kernelmean.robust.monk import descent
from kernelmean.robust.monk.solvers import (
    MOST_EXACT,
    lost_to_rounding,
    maximise_median,
    sound_blocks,
)

_SOLVERS = ("auto", "exact", "local", "bcd", "bcd-fast")
_MOST_EXACT_BY_DEFAULT = 21
_MOST_BLOCKS = 5000


@dataclass(frozen=True, eq=False, kw_only=True)
class MonkResult:
    """The result of `monk_mmd`.

    Attributes:
        value: The estimate of the MMD.
        witness: The function of unit norm that attains `value`. With the solver "bcd-fast" it
            does so on the median block only.
        blocks: The number of blocks.
        exact: Whether `value` is known to be the supremum. The solver "local" gives a lower bound,
            and so does "exact" when huge outliers on opposite sides cancel to within rounding.
        solver: The solver that ran, which is never "auto".
        corrupted_blocks: The number of blocks in which the kernel overflows.
        nonfinite_rows: The number of rows left out for holding a NaN or an infinity.
        kernel: The fitted kernel.

    Examples:
        >>> result = km.monk_mmd([1, 2, 3, np.nan], [4, 5, 6], blocks=3, rng=0)
        >>> result.solver, result.exact, result.nonfinite_rows
        ('exact', True, 1)
    """

    value: float
    witness: Embedding = field(repr=False)
    blocks: int
    exact: bool
    solver: str
    corrupted_blocks: int
    nonfinite_rows: int
    kernel: Kernel


def monk_mmd(
    x: Data,
    y: Data,
    kernel: Kernel | None = None,
    *,
    blocks: str | int | Sequence[Data] = "auto",
    solver: str = "auto",
    rng: Seed = None,
) -> MonkResult:
    """Estimate the MMD by a median of means, which withstands bad rows.

    Each sample is split into blocks. The estimate is the supremum, over functions with ‖f‖ ≤ 1, of
    the median over the blocks of f's mean on x minus its mean on y. Fewer than half of the blocks
    may hold bad rows. For an even number of blocks, the median is the lower of the middle two.

    Args:
        x: The first sample. Rows that are not finite are left out.
        y: The second sample, which may have another size.
        kernel: By default the kernel for their type.
        blocks: "auto" for Lepski's rule, a count up to 5,000, or a pair of integer arrays that
            give each row's block.
        solver: "exact" (up to 27 blocks) or "local". "auto" is "exact" up to 21 blocks and "local"
            beyond. "bcd" and "bcd-fast" are the published solvers, which do not maximise.
        rng: A seed or a NumPy generator, for the shuffle.

    Returns:
        The estimate, its witness function, and a record of how it was found.

    Examples:
        >>> x, y = np.append(np.zeros(99), 1e6), np.ones(100)
        >>> round(km.monk_mmd(x, y, kernels.Linear(), blocks=5, rng=0).value, 6)
        1.0
    """
    solver = checks.one_of(solver, "solver", _SOLVERS)
    rng = checks.generator(rng)
    samples = Samples.of(
        {"x": x, "y": y}, kernel, drop_nonfinite=True, partitioned=not solver.startswith("bcd")
    )
    if isinstance(blocks, tuple | list | np.ndarray):
        dealt, reshuffler = _given_blocks(samples, blocks), None
    else:
        finest = MOST_EXACT if solver == "exact" else blocking.FINEST
        labels, count = blocking.random_labels(samples, blocks, rng, _MOST_BLOCKS, finest)
        dealt, reshuffler = _differences(samples, labels, count), rng
    dealt, gram = _coarsened(samples, dealt, rng) if isinstance(blocks, str) else (dealt, None)
    if solver == "auto":
        solver = "exact" if dealt.count <= _MOST_EXACT_BY_DEFAULT else "local"
    if solver == "exact" and dealt.count > MOST_EXACT:
        raise InputError(
            f"solver='exact' takes at most {MOST_EXACT} blocks; got {dealt.count:,}. "
            "Use solver='local'."
        )
    if solver in ("exact", "local"):
        gram = _block_gram(samples, dealt) if gram is None else gram
        sound = sound_blocks(gram)
        solution = maximise_median(gram, solver)
        value = solution.value
        exact = solver == "exact" and not lost_to_rounding(gram, value)
        weights = np.append(solution.weights, 0.0)[dealt.labels] * dealt.weights
    else:
        sound = descent.intact_blocks(dealt, samples.diagonal())
        value, weights = _descend(samples, dealt, solver, reshuffler)
        exact = False
    return MonkResult(
        value=value,
        witness=samples.embedding(weights),
        blocks=dealt.count,
        exact=exact or dealt.count == 1,
        solver=solver,
        corrupted_blocks=int(np.sum(~sound)),
        nonfinite_rows=len(samples.unusable),
        kernel=samples.kernel,
    )


def shuffled_blocks(samples: Samples, count: int, rng: np.random.Generator) -> Blocks:
    """The weights of the differences d_q, for `count` random blocks."""
    return _differences(samples, blocking.deal(samples.sizes, count, rng), count)


def _differences(samples: Samples, labels: Array, count: int) -> Blocks:
    """The weights of the differences d_q. A block that lacks rows of either sample is left out."""
    own = samples.split(labels)
    in_x, in_y = (np.bincount(side, minlength=count) for side in own)
    weights = np.concatenate([1 / in_x[own[0]], -1 / in_y[own[1]]])
    return Blocks(np.where((in_x * in_y > 0)[labels], labels, -1), count, weights)


def _block_gram(samples: Samples, dealt: Blocks) -> Array:
    """The matrix of the ⟨d_q, d_r⟩, from one pass over the kernel. An empty block gets NaN."""
    gram = samples.sums(dealt)
    least = np.diag(gram).min(where=sound_blocks(gram), initial=0.0)
    require_semidefinite(least, samples.kernel, samples.items, 2.0)
    if bounds := samples.kernel.bounds:
        equal = np.abs(np.diag(gram)) <= ROUNDING * bounds[1]
        gram[equal] = gram[:, equal] = 0.0
    empty = np.setdiff1d(np.arange(dealt.count), dealt.labels)
    gram[empty, empty] = np.nan
    blocking.require_majority(sound_blocks(gram), samples.kernel)
    return gram


def _coarsened(samples: Samples, fine: Blocks, rng: np.random.Generator) -> tuple[Blocks, Array]:
    """The averages of the fine blocks that Lepski's rule chooses, and their Gram matrix."""

    def rough_value(gram: Array) -> float:
        return maximise_median(gram, "exact" if len(gram) <= 9 else "rough").value

    gram = _block_gram(samples, fine)
    spoiled = blocking.spoiled_blocks(samples, fine.labels, "robust_mmd", rng)
    count = blocking.lepski_count(gram, spoiled, rough_value, lambda a, b: abs(a - b))
    weights = np.asarray(fine.weights) * (count / fine.count)
    return Blocks(fine.labels % count, count, weights), blocking.coarsen(gram, count)


def _descend(
    samples: Samples, first: Blocks, solver: str, rng: np.random.Generator | None
) -> tuple[float, Array]:
    """Run a published solver. Without a generator, the blocks are never reshuffled."""
    rounds = descent.BCD_ITERATIONS if solver == "bcd" else descent.FAST_SHUFFLES
    if first.count == 1 or (rng is None and solver == "bcd-fast"):
        rounds = 1
    shuffles = (shuffled_blocks(samples, first.count, rng) if rng else first for _ in range(rounds))
    return (descent.bcd if solver == "bcd" else descent.bcd_fast)(samples, shuffles)


def _given_blocks(samples: Samples, blocks: Sequence[Data] | Array) -> Blocks:
    if getattr(blocks, "ndim", 1) == 0 or len(blocks) != 2 or np.isscalar(blocks[0]):
        raise InputError(
            "blocks must be 'auto', a count, or a pair of arrays: one for each sample."
        )
    sides = list(map(blocking.given_labels, blocks, "xy", samples.given_sizes))
    if len(lone := np.setxor1d(sides[0], sides[1])):
        name = "y" if lone[0] in sides[0] else "x"
        raise InputError(f"Block {lone[0]} has no row of {name}. Each needs rows of both samples.")
    names, labels = np.unique(np.concatenate(sides), return_inverse=True)
    count = blocking.block_count(len(names), {}, _MOST_BLOCKS)
    return _differences(samples, labels[samples.rows], count)
