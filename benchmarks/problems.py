"""Two-sample problems. Each takes a Generator and returns samples x and y that differ."""

import multiprocessing
import os
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import polars as pl

import kernelmean as km

ROWS = 500


def workers():
    """A process for each core, each with one thread, among which to share seeds."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    return ProcessPoolExecutor(None, multiprocessing.get_context("spawn"))


def rates(pool, trial, seeds):
    """The mean over seeds of `trial(rng)`."""
    generators = map(np.random.default_rng, range(seeds))
    return np.mean(list(pool.map(partial(_quietly, trial), generators, chunksize=4)), axis=0)


def _quietly(trial, rng):
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    with km.config(threads=1, progress=False):
        return trial(rng)


def normal(rng, columns=5, rows=ROWS):
    return rng.normal(size=(2, rows, columns))


def shift(rng):
    """0.1 added to all 5 columns."""
    x, y = normal(rng)
    return x, y + 0.1


def scale(rng):
    """All 5 columns times 1.07."""
    x, y = normal(rng)
    return x, y * 1.07


def correlation(rng):
    """Two of 5 columns get a correlation of 0.35."""
    x, y = normal(rng)
    y[:, 1] = 0.35 * y[:, 0] + np.sqrt(1 - 0.35**2) * y[:, 1]
    return x, y


def one_of_50(rng):
    """0.3 added to one column of 50."""
    x, y = normal(rng, 50)
    y[:, 0] += 0.3
    return x, y


def heavy_tails(rng):
    """0.2 added to 5 Cauchy columns."""
    x, y = rng.standard_cauchy(size=(2, ROWS, 5))
    return x, y + 0.2


def tail_weight(rng):
    """Normal against multivariate t with 10 degrees of freedom and the same covariance."""
    x, y = normal(rng)
    return x, y * np.sqrt(8 / rng.chisquare(10, size=(ROWS, 1)))


def blobs(rng):
    """Nine modes on a grid of step 10; within each, a correlation of 0 against 0.6."""
    x, y = normal(rng, 2)
    y[:, 1] = 0.6 * y[:, 0] + 0.8 * y[:, 1]
    centres = 10 * rng.integers(3, size=(2, ROWS, 2))
    return x + centres[0], y + centres[1]


def rare_cluster(rng):
    """3% of the rows form a tight cluster, 1.5 out in each of 5 columns."""
    x, y = normal(rng)
    rare = rng.random(ROWS) < 0.03
    y[rare] = 1.5 + 0.2 * y[rare]
    return x, y


def digit_mix(rng):
    """Images of digits; y has 40% as many threes as it should."""
    images, digits = _digits()
    order = rng.permutation(len(images))
    rest = order[ROWS:]
    rest = rest[(digits[rest] != 3) | (rng.random(len(rest)) < 0.4)]
    return images[order[:ROWS]], images[rest[:ROWS]]


def digit_mirror(rng):
    """Images of digits; 8% of y's are mirrored."""
    images = rng.permutation(_digits()[0])
    x, y = images[:ROWS], images[ROWS : 2 * ROWS]
    mirrored = rng.random(ROWS) < 0.08
    y[mirrored] = y[mirrored].reshape(-1, 8, 8)[:, :, ::-1].reshape(-1, 64)
    return x, y


def dense_shift(rng):
    """0.04 added to all of 100 columns."""
    x, y = normal(rng, 100)
    return x, y + 0.04


def unequal_sizes(rng):
    """30 rows against 3,000, with 0.3 added to all 5 columns."""
    return rng.normal(size=(30, 5)), rng.normal(size=(3000, 5)) + 0.3


def far_rows(rng):
    """2% of the rows are 5 times too large, in 10 columns."""
    x, y = normal(rng, 10)
    y[: ROWS // 50] *= 5
    return x, y


def against_correlation(rng):
    """10 columns with correlations of 0.9; 0.05 added to one and taken from another."""
    x, y = np.sqrt(0.1) * normal(rng, 10) + np.sqrt(0.9) * normal(rng, 1)
    y[:, :2] += 0.05, -0.05
    return x, y


def two_modes(rng):
    """One of 10 columns splits into two modes, with the same mean and variance."""
    x, y = normal(rng, 10)
    y[:, 0] = 0.82 * rng.choice([-1, 1], ROWS) + np.sqrt(1 - 0.82**2) * y[:, 0]
    return x, y


def one_spread(rng):
    """One of 20 columns times 1.2."""
    x, y = normal(rng, 20)
    y[:, 0] *= 1.2
    return x, y


def few_rows(rng):
    """20 rows a side, with 0.5 added to all 5 columns."""
    x, y = normal(rng, rows=20)
    return x, y + 0.5


def table(rng, rows=ROWS):
    """The columns of a table of orders: skewed, mostly zero, partly missing, and categories."""
    size = rng.normal(size=rows)
    return {
        "price": np.exp(0.6 * size + 0.8 * rng.normal(size=rows)),
        "weight": size,
        "items": 1.0 + rng.poisson(2, rows),
        "refund": rng.exponential(size=rows) * (rng.random(rows) < 0.2),
        "rating": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
        "region": rng.choice(list("NESW"), rows),
        "product": np.minimum(rng.zipf(1.5, rows), 30).astype(str),
    }


def frames(*tables):
    return [pl.DataFrame(columns) for columns in tables]


def category_share(rng):
    """In a table, 13% of the rows move to one of four categories."""
    x, y = table(rng), table(rng)
    y["region"][rng.random(ROWS) < 0.13] = "N"
    return frames(x, y)


def more_missing(rng):
    """In a table, a column's missing share goes from 10% to 17%."""
    x, y = table(rng), table(rng)
    y["rating"][rng.random(ROWS) < 0.08] = np.nan
    return frames(x, y)


def default_value(rng):
    """In a table, 4% of a column is overwritten by one value near its centre."""
    x, y = table(rng), table(rng)
    y["price"][rng.random(ROWS) < 0.04] = 1.0
    return frames(x, y)


def capped(rng):
    """In a table, the top 3% of a column is cut off."""
    x, y = table(rng), table(rng)
    y["weight"] = np.where(y["weight"] > 1.88, 1.88 - rng.random(ROWS), y["weight"])
    return frames(x, y)


def wrong_unit(rng):
    """In a table, 3% of a skewed column is 100 times too large."""
    x, y = table(rng), table(rng)
    y["price"][rng.random(ROWS) < 0.03] *= 100
    return frames(x, y)


def broken_join(rng):
    """In a table, 40% of a column is shuffled, which weakens its relation to another."""
    x, y = table(rng), table(rng)
    y["price"][:200] = rng.permutation(y["price"][:200])
    return frames(x, y)


def small_batch(rng):
    """A table of 50 rows against one of 2,000, with 0.5 added to a column."""
    x, y = table(rng, 50), table(rng, 2000)
    x["rating"] += 0.5
    return frames(x, y)


def cluster(rng):
    """6% of the rows form a tight cluster, which is more than a robust test excuses."""
    x, y = normal(rng)
    rare = rng.random(ROWS) < 0.06
    y[rare] = 1.5 + 0.2 * y[rare]
    return x, y


def motif(rng):
    """200 DNA strings of 40 letters a side; 30% of y's hold a motif of 6."""
    x, y = rng.choice(list("ACGT"), (2, 200, 40))
    for row in y[:60]:
        start = rng.integers(35)
        row[start : start + 6] = list("TATAAT")
    return [["".join(row) for row in own] for own in (x, y)]


def composition(rng):
    """200 DNA strings a side; in y, the share of G and C varies between the strings."""
    rich = rng.random((2, 200, 40)) < 0.5 + np.reshape([0, 0.07], (2, 1, 1)) * normal(rng, 1, 200)
    letters = np.array(list("ATGC"))[2 * rich + rng.integers(2, size=rich.shape)]
    return [["".join(row) for row in own] for own in letters]


def paired_shift(rng):
    """200 pairs that agree to within 0.1; 0.035 added to one of 5 columns."""
    x, y = 0.1 * normal(rng, rows=200) + rng.normal(size=(200, 5))
    y[:, 0] += 0.035
    return x, y


def options(problem):
    """The arguments that describe the design of a problem."""
    return {"paired": problem is paired_shift}


@cache
def _digits():
    from sklearn.datasets import load_digits

    return load_digits(return_X_y=True)


STANDARD = [shift, scale, correlation, one_of_50]
HELD_OUT = [
    heavy_tails,
    tail_weight,
    blobs,
    rare_cluster,
    digit_mix,
    digit_mirror,
    dense_shift,
    unequal_sizes,
]
VARIED = [
    far_rows,
    against_correlation,
    two_modes,
    one_spread,
    few_rows,
    category_share,
    more_missing,
    default_value,
    capped,
    wrong_unit,
    broken_join,
    small_batch,
    cluster,
    motif,
    composition,
    paired_shift,
]
SETS = {"standard": STANDARD, "held-out": HELD_OUT, "varied": VARIED}
