"""A simulation of a test's level that is large enough to fail.

A test of level 5% passes with probability 0.995 or more. One whose true level is 10% fails with
probability 0.95 or more.
"""

import numpy as np
from scipy import stats

RUNS = 500


def most_rejections(alpha):
    return stats.binom.ppf(0.995, RUNS, alpha)


def simulate_level(pvalue_under_null):
    """Check the share of rejections at 5% and at 25%, and return the p-values.

    The function may return several p-values, each of which is checked.
    """
    pvalues = np.array([pvalue_under_null() for _ in range(RUNS)])
    for alpha in 0.05, 0.25:
        rejections = np.sum(pvalues <= alpha, axis=0)
        assert np.all(rejections <= most_rejections(alpha)), f"{rejections} of {RUNS} at {alpha}"
    return pvalues
