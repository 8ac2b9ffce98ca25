"""Matching and balancing weights: their bias, their effective sample size, and their cost."""

import time
from functools import partial
from itertools import product

import harness
import numpy as np
import polars as pl
import problems
from scipy.special import expit

import kernelmean as km
from kernelmean.comparison.explain.balance import covariate_balance
from kernelmean.comparison.inputs.balancing import Balancing
from kernelmean.core.errors import collected_notes
from kernelmean.data.ordered import effective_size
from kernelmean.data.table.frame import Frame
from kernelmean.design.arguments import design_for
from kernelmean.embedding.samples import Samples
from kernelmean.learning.matching import TableEnergy, matching_weights

EXPERIMENT = 1794  # the effect of job training on re78, in the randomised experiment
BEFORE_TRAINING = ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]


def matched(source, target):
    return matching_weights(Samples.of({"source": source, "target": target}, TableEnergy()))


def kang_schafer(rng, rows=1000):
    """The error of the respondents' weighted mean, given only transformed covariates."""
    generator = np.random.default_rng(rng)
    a, b, c, d = z = generator.normal(size=(4, rows))
    outcome = 210 + [27.4, 13.7, 13.7, 13.7] @ z + generator.normal(size=rows)
    responds = generator.random(rows) < expit([-1, 0.5, -0.25, -0.1] @ z)
    seen = [np.exp(a / 2), b / (1 + np.exp(a)) + 10, (a * c / 25 + 0.6) ** 3, (b + d + 20) ** 2]
    table = Frame.of_matrix(np.column_stack(seen))
    return np.average(outcome[responds], weights=matched(table[responds], table)) - 210


def lalonde(data):
    table = pl.read_csv(data / "tables" / "lalonde.csv.gz")
    return table.filter(group="survey").drop("group"), table.filter(group="treated").drop("group")


def accuracy(pool, seeds, data):
    error = np.sqrt(np.mean(np.square(list(pool.map(kang_schafer, range(seeds))))))
    yield "Kang–Schafer, RMSE of the weighted mean", f"{error:.2f}", "1.8 or less"
    if data.is_dir():
        survey, treated = lalonde(data)
        weights = matched(survey[BEFORE_TRAINING], treated[BEFORE_TRAINING])
        effect = treated["re78"].mean() - np.average(survey["re78"], weights=weights)
        yield "lalonde, effect on re78", f"{effect:,.0f}", f"{EXPERIMENT:,} ± 400"


def adjusted_trial(covariates, shift, rng):
    """The weighted shift in u, the mean effective sample size, and whether there was a warning."""
    generator = np.random.default_rng(rng)
    z, noise = generator.normal(size=(1000, covariates)), generator.normal(size=1000)
    score = z.sum(axis=1) / np.sqrt(covariates)
    second = generator.random(1000) < expit(score)
    u = score + np.sin(2 * z[:, 0]) + noise / 2 + shift * second
    samples = Samples.of({"x": u[~second], "y": u[second]}, km.kernels.Linear())
    table = Frame.of_matrix(np.vstack([z[~second], z[second]]))
    with collected_notes() as notes:
        balancing = Balancing.of(samples, design_for(samples), table)
        covariate_balance(balancing, samples.names)
    a, b = samples.split(balancing.after)
    found = np.average(u[second], weights=b) - np.average(u[~second], weights=a)
    return found, (effective_size(a) + effective_size(b)) / 2, bool(notes)


def adjusted(pool, seeds):
    for covariates, shift in product((1, 5), (0, 0.15)):
        trials = pool.map(partial(adjusted_trial, covariates, shift), range(seeds))
        found, sizes, warned = np.array(list(trials)).T
        figures = f"{found.mean():.3f}", f"{found.std():.3f}", f"{sizes.mean():.0f}"
        yield covariates, shift, *figures, f"{warned.mean():.2f}"


def processor_seconds(rows):
    kang_schafer(0)
    start = time.process_time()
    kang_schafer(0, 2 * rows // 3)
    return time.process_time() - start


def cost(largest):
    for rows in (own for own in (1000, 10_000, 100_000, 1_000_000) if own <= largest):
        megabytes, seconds = harness.peak_memory(processor_seconds, rows)
        target = "60 s and 1,000 MB" if rows == 100_000 else ""
        yield f"{rows:,}", f"{seconds:.2f}", f"{megabytes:,.0f}", target


def main():
    arguments = harness.parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=200)
    arguments.add_argument("--largest", type=int, default=1_000_000, help="rows that are timed")
    options = arguments.parse_args()
    with problems.workers() as pool:
        header = ["Problem", "Measured", "Target"]
        harness.print_table(header, accuracy(pool, options.seeds, options.data))
        header = ["Covariates", "True shift", "Mean", "SD", "Effective rows a side", "Warned"]
        harness.print_table(header, adjusted(pool, options.seeds))
    header = ["Rows in all", "Processor seconds", "Peak MB", "Target"]
    harness.print_table(header, cost(options.largest))


if __name__ == "__main__":
    main()
