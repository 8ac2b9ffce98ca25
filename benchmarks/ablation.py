"""The power that the default test and the witness test lose without each of their parts.

Every variant sees the same data. For each part, the table gives the mean change in power over all
the problems, and the problem that suffers most. A part that costs nothing anywhere should go.
"""

from functools import partial
from unittest.mock import patch

import harness
import numpy as np
import problems

import kernelmean as km
from kernelmean.inference.homogeneity import adaptive, ordinary
from kernelmean.inference.homogeneity.witness import plan, ranks, score

STATISTICS = ["MMD", "whitened MMD", "narrow MMD", "spread"]
STATISTICS += ["any column", "all columns", "Hotelling", "any pair", "far rows"]
BASES = ["kernel", "one landmark", "one column", "linear", "products"]
BASES += ["common shift", "common spread", "unbinned"]


def without(kind, parts):
    return [part for part in parts if part.kind != kind]


def default_trial(problem, rng):
    """Whether the default test rejects: whole, and then without each kind of statistic."""
    with patch.object(ordinary, "combined", wraps=adaptive.combined) as spy:
        km.two_sample_test(*problem(rng), n_resamples=399, rng=rng, **problems.options(problem))
    (members,) = spy.call_args.args
    return [adaptive.combined(without(own, members)).pvalue <= 0.05 for own in [None, *STATISTICS]]


@patch.object(plan, "_MOST_SHARE", 0)
def witness_trial(problem, rng):
    """Whether the learned witness rejects: whole, without each basis, and without the run test."""
    (x, y), seed, bases = problem(rng), rng.integers(2**32), score.score_bases

    def rejects(kind=None):
        with patch.object(score, "score_bases", lambda *given: without(kind, bases(*given))):
            options = problems.options(problem)
            return km.two_sample_test(x, y, contamination=0.01, rng=seed, **options).reject

    found = list(map(rejects, [None, *BASES]))
    with patch.object(ranks.Run, "find", return_value=None):
        return [*found, rejects()]


def rows(pool, trial, parts, chosen, seeds):
    rates = np.array([problems.rates(pool, partial(trial, own), seeds) for own in chosen])
    for part, changes in zip(parts, (rates[:, 1:] - rates[:, :1]).T, strict=True):
        worst = changes.argmin()
        whole, less = rates[worst, 0], rates[worst, 0] + changes[worst]
        yield part, f"{changes.mean():+.3f}", chosen[worst].__name__, f"{whole:.2f} → {less:.2f}"


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    seeds = parser.parse_args().seeds
    chosen = [problem for own in problems.SETS.values() for problem in own]
    tests = {
        "The default test": (default_trial, STATISTICS),
        "The learned witness": (witness_trial, [*BASES, "run test"]),
    }
    with problems.workers() as pool:
        for name, (trial, parts) in tests.items():
            header = [f"{name} without", "Mean change", "Worst problem", "Its power"]
            harness.print_table(header, rows(pool, trial, parts, chosen, seeds))


if __name__ == "__main__":
    main()
