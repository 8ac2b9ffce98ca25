"""The MONK estimate of the MMD: the median of means, inside the supremum over witnesses."""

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
from kernelmean.robust.centre import LARGEST, ROUNDING
from kernelmean.robust.monk import descent
from kernelmean.robust.monk.blocks import (
    FINEST,
    block_count,
    coarsen,
    deal,
    finest_count,
    given_labels,
    lepski_count,
    require_majority,
    spoiled_blocks,
)
from kernelmean.robust.monk.solvers import (
    MOST_EXACT,
    lost_to_rounding,
    maximise_median,
    sound_blocks,
)

_SOLVERS = ("auto", "exact", "local", "bcd", "bcd-fast")
_MOST_EXACT_BY_DEFAULT = 21


@dataclass(frozen=True, eq=False, kw_only=True)
class MonkResult:
    """The outcome of `monk_mmd`.

    Attributes:
        value: The estimate of the MMD.
        witness: A function of unit norm. The median over the blocks of its mean on x less its
            mean on y is `value`, except with "bcd-fast", which gives the median block's own.
        blocks: The number of blocks.
        exact: Whether `value` is known to be the supremum. That of "local" is a lower bound, as is
            that of "exact" when huge outliers on opposite sides cancel to within rounding.
        solver: The solver that ran; never "auto".
        corrupted_blocks: The number of blocks in which the kernel overflows.
        nonfinite_rows: The number of rows left out for holding a NaN or an infinity.
        kernel: The fitted kernel.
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
    """sup over ‖f‖ ≤ 1 of the median over blocks of (f's mean on x − its mean on y).

    It withstands bad rows in fewer than half of the blocks. With an even number of blocks the
    median is the lower of the middle two.

    Args:
        x, y: The samples. They may differ in size.
        kernel: By default the one for their type.
        blocks: "auto" for Lepski's rule, a count up to 5,000, or a pair of integer arrays that
            give each row's block.
        solver: "exact" (up to 27 blocks), "local", or the published "bcd" or "bcd-fast", which
            do not maximise. "auto" is "exact" up to 21 blocks and "local" beyond.
        rng: A seed or a Generator, for the shuffle.
    """
    solver = checks.one_of(solver, "solver", _SOLVERS)
    rng = checks.generator(rng)
    samples = Samples.of(
        {"x": x, "y": y}, kernel, drop_nonfinite=True, partitioned=not solver.startswith("bcd")
    )
    given, gram = False, None
    if isinstance(blocks, tuple | list | np.ndarray):
        given, dealt = True, _given_blocks(samples, blocks)
    elif isinstance(blocks, str):
        checks.one_of(blocks, "blocks, if not a count or a pair of arrays,", ["auto"])
        dealt, gram = _chosen_blocks(samples, MOST_EXACT if solver == "exact" else FINEST, rng)
    else:
        count = block_count(blocks, dict(zip(samples.names, samples.sizes, strict=True)))
        dealt = shuffled_blocks(samples, count, rng)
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
        sound = descent.intact_blocks(dealt, ~(samples.diagonal() < LARGEST))
        value, weights = _descend(samples, dealt, solver, None if given else rng)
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
    """The weights of the differences d_q, for rows dealt at random."""
    return _differences(samples, deal(samples.sizes, count, rng), count)


def _differences(samples: Samples, labels: Array, count: int) -> Blocks:
    """The weights of each block's mean on x less its mean on y. A one-sided block is left out."""
    own = samples.split(labels)
    in_x, in_y = (np.bincount(side, minlength=count) for side in own)
    weights = np.concatenate([1 / in_x[own[0]], -1 / in_y[own[1]]])
    return Blocks(np.where((in_x * in_y > 0)[labels], labels, -1), count, weights)


def _block_gram(samples: Samples, dealt: Blocks) -> Array:
    """⟨d_q, d_r⟩, from one pass over the kernel. Most blocks must be sound."""
    gram = samples.sums(dealt)
    least = np.diag(gram).min(where=sound_blocks(gram), initial=0.0)
    require_semidefinite(least, samples.kernel, samples.items, 2.0)
    if bounds := samples.kernel.bounds:
        equal = np.abs(np.diag(gram)) <= ROUNDING * bounds[1]
        gram[equal] = gram[:, equal] = 0.0
    empty = np.setdiff1d(np.arange(dealt.count), dealt.labels)
    gram[empty, empty] = np.nan
    require_majority(sound_blocks(gram), samples.kernel)
    return gram


def _chosen_blocks(samples: Samples, most: int, rng: np.random.Generator) -> tuple[Blocks, Array]:
    """The blocks that Lepski's rule picks, each an average of finer ones, and their Gram matrix."""
    fine = shuffled_blocks(samples, finest_count(min(samples.sizes), most), rng)
    gram = _block_gram(samples, fine)
    spoiled = spoiled_blocks(samples, fine.labels, "robust_mmd", rng)
    count = lepski_count(gram, spoiled, _rough_value, lambda a, b: abs(a - b))
    weights = np.asarray(fine.weights) * (count / fine.count)
    return Blocks(fine.labels % count, count, weights), coarsen(gram, count)


def _rough_value(gram: Array) -> float:
    return maximise_median(gram, "exact" if len(gram) <= 9 else "rough").value


def _descend(
    samples: Samples, first: Blocks, solver: str, rng: np.random.Generator | None
) -> tuple[float, Array]:
    """Run a published solver. Without a generator the blocks stay as they are."""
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
    sides = list(map(given_labels, blocks, "xy", samples.given_sizes))
    if len(lone := np.setxor1d(sides[0], sides[1])):
        name = "y" if lone[0] in sides[0] else "x"
        raise InputError(f"Block {lone[0]} has no row of {name}. Each needs rows of both samples.")
    names, labels = np.unique(np.concatenate(sides), return_inverse=True)
    return _differences(samples, labels[samples.rows], block_count(len(names), {}))
