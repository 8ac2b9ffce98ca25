"""The exact null distributions of the rank-sum and signed-rank statistics, for small samples."""

import math
from functools import lru_cache

import numpy as np

EXACT_DIFFERENCES = 2500  # the most for which these are used


@lru_cache(maxsize=4096)
def rank_sum_tail(n: int, m: int, alpha: float) -> int:
    """The largest k for which the Mann–Whitney statistic is below k with probability ≤ alpha/2."""
    # The number of arrangements with each value is a coefficient of Π (1 − qᵐ⁺ⁱ) / (1 − qⁱ).
    ways = np.zeros(n * m // 2 + 1, dtype=object)
    ways[0] = 1
    for i in range(1, n + 1):
        ways[m + i :] = ways[m + i :] - ways[: -(m + i)]
        for start in range(i):
            ways[start::i] = np.cumsum(ways[start::i])
    return int(np.sum(np.cumsum(ways) <= alpha / 2 * math.comb(n + m, n)))


@lru_cache(maxsize=4096)
def signed_rank_tail(n: int, alpha: float) -> int:
    """The same for Wilcoxon's signed-rank statistic, with the coefficients of Π (1 + qⁱ) / 2."""
    chances = np.zeros(n * (n + 1) // 2 + 1)
    chances[0] = 0.5**n
    for i in range(1, n + 1):
        chances[i:] = chances[i:] + chances[:-i]
    return int(np.sum(np.cumsum(chances) <= alpha / 2))
