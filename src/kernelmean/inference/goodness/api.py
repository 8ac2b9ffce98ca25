"""`goodness_of_fit`: checks the input, and chooses the test that suits the model."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Array, Data, Seed
from kernelmean.data.sample import as_sample, nonfinite_rows
from kernelmean.data.table.frame import Frame
from kernelmean.inference.goodness import models
from kernelmean.inference.goodness.discrepancy import Evidence
from kernelmean.inference.goodness.stein import items_within_range, stein_items, stein_test
from kernelmean.inference.goodness.univariate import normal_test
from kernelmean.inference.homogeneity.allowance import allowed, unexplained
from kernelmean.inference.homogeneity.witness.level import SMALLEST
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.vectors.kernels import Gaussian, InverseMultiquadric, Radial

_RESAMPLES = 999
_LEAST_ALPHA = 1e-4
_FEWEST_ROWS = 10  # for the wild bootstrap, besides the rows that may be bad
_LENGTH_SHARE = 0.3  # of the level, for the test of the lengths of multivariate rows


@dataclass(frozen=True, kw_only=True)
class GoodnessOfFit:
    """The result of `goodness_of_fit`.

    Attributes:
        statistic: The discrepancy between the sample and the model, under the given kernel or
            the default wide one. With `contamination`, it is the part that the
            bad rows cannot explain.
        pvalue: The p-value, which is never 0.
        reject: Whether the model is rejected at level `alpha`.
        method: "mmd" for a univariate distribution, where the level is exact. Otherwise "stein",
            for the kernel Stein discrepancy, where it is asymptotic.
        alpha: The significance level.
        contamination: The share of bad rows that was allowed.

    Examples:
        >>> from scipy import stats
        >>> result = km.goodness_of_fit(np.linspace(0.01, 0.99, 50), stats.uniform(), rng=0)
        >>> result.reject, result.method
        (False, 'mmd')
    """

    statistic: float
    pvalue: float
    reject: bool
    method: str
    alpha: float
    contamination: float

    def to_dict(self) -> dict[str, object]:
        """Return the result as plain values that JSON can hold."""
        return {"type": "goodness_of_fit", "schema": 1} | asdict(self)

    def __repr__(self) -> str:
        return (
            f"GoodnessOfFit(statistic={self.statistic:.4g}, pvalue={self.pvalue:.3g}, "
            f"reject={self.reject}, method={self.method!r}, alpha={self.alpha:g}, "
            f"contamination={self.contamination:g})"
        )


def goodness_of_fit(
    x: Data,
    model: Any,
    kernel: Kernel | None = None,
    *,
    contamination: float = 0.0,
    alpha: float = 0.05,
    rng: Seed = None,
) -> GoodnessOfFit:
    """Test whether the rows of x are independent draws from a model.

    The model must not have been fitted to these rows, or the test will seldom reject. Time is
    linear in the number of rows, except that a Stein test of up to 1,500 rows compares all pairs.

    Args:
        x: Numbers, or rows of numbers. A dataframe's columns are taken in their order.
        model: A frozen `scipy.stats` distribution that is univariate (continuous or discrete),
            multivariate normal or multivariate t. Or a score function, which maps an n × d array
            to ∇ log p at each row. The density p must then be continuous and positive on a box,
            whose sides may be infinite. A score cannot show where that box ends, or the weights
            of modes that are far apart, so prefer a distribution when there is one.
        kernel: `Gaussian` or `InverseMultiquadric`. It is applied to standardised values. The
            default combines a wide and a narrow inverse multiquadric kernel.
        contamination: The share of the rows that may be bad, and hold any values.
        alpha: The significance level, 0.0001 or more.
        rng: A seed or a NumPy Generator.

    Returns:
        The discrepancy, its p-value and the decision.

    Examples:
        >>> from scipy import stats
        >>> x = np.random.default_rng(0).normal(size=300)
        >>> km.goodness_of_fit(x, stats.laplace(0, 2), rng=0).reject
        True
        >>> x[:10] = 50
        >>> km.goodness_of_fit(x, lambda rows: -rows, contamination=0.05, rng=0).reject
        False
    """
    contamination = checks.fraction(contamination, "contamination", below=0.5, or_zero=True)
    alpha, generator, kind = _level(alpha), checks.generator(rng), models.kind_of(model)
    if not isinstance(kernel, Gaussian | InverseMultiquadric | None):
        raise InputError(
            "kernel must be kernels.Gaussian() or kernels.InverseMultiquadric(), whose derivatives "
            f"are known; got {kernel!r:.80}."
        )
    rows = _matrix(x)
    usable = ~nonfinite_rows(rows)
    bad = unexplained(~usable, contamination, "x has a NaN or an infinity")
    _require_rows(len(rows), allowed(contamination, len(rows)), kind)
    resamples = max(_RESAMPLES, math.ceil(5 / alpha))
    if kind == "univariate":
        values, impossible = models.normal_scores(model, rows[usable], generator)
        if impossible.sum() > bad:
            _warn_of_impossible(rows, np.flatnonzero(usable)[impossible])
        found = normal_test(values, kernel, bad, resamples, generator)
    elif kind == "multivariate":
        found = _test_multivariate(rows[usable], model, kernel, bad, resamples, generator)
    else:
        items, bad = _scored_items(rows, usable, model, contamination)
        found = stein_test(items, kernel, bad, resamples, generator)
    if kind != "univariate" or not models.is_discrete(model):
        _warn_of_ties(rows[usable])
    return GoodnessOfFit(
        statistic=found.statistic,
        pvalue=max(found.pvalue, SMALLEST),
        reject=found.pvalue <= alpha,
        method="mmd" if kind == "univariate" else "stein",
        alpha=alpha,
        contamination=contamination,
    )


def _test_multivariate(
    x: Array, model: Any, kernel: Radial | None, bad: int, resamples: int, rng: np.random.Generator
) -> Evidence:
    """Divide the level between the rows and their lengths, which show spread and far rows best."""
    normal, lengths = models.spherical_scores(model, x)
    stein = stein_test(stein_items(normal, -normal, 1.0, 0.0), kernel, bad, resamples, rng)
    radial = normal_test(lengths, kernel, bad, resamples, rng)
    pvalue = min(stein.pvalue / (1 - _LENGTH_SHARE), radial.pvalue / _LENGTH_SHARE, 1.0)
    return Evidence(stein.statistic, pvalue)


def _scored_items(
    x: Array, usable: Array, score: Callable[[Array], object], contamination: float
) -> tuple[Array, int]:
    """The Stein items of the rows that have a finite score, and how many of them may be bad."""
    scores = np.full(x.shape, np.nan)
    scores[usable] = models.scores_at(score, x[usable])
    usable = ~nonfinite_rows(scores)
    advice = "Check the function. If those rows are outside the model's support, it does not fit."
    bad = unexplained(~usable, contamination, "The score is NaN or infinite", advice)
    items = items_within_range(x[usable], scores[usable], bad)
    _warn_of_tied_extremes(x[usable], bad)
    return items, bad


def _level(alpha: float) -> float:
    if checks.fraction(alpha, "alpha") < _LEAST_ALPHA:
        raise InputError(
            f"alpha must be at least {_LEAST_ALPHA:g}, because the test resamples; got {alpha:g}."
        )
    return float(alpha)


def _matrix(x: Data) -> Array:
    """The sample as a float matrix, with NaN for missing values."""
    sample = as_sample(x, "x")
    if isinstance(sample, Frame):
        for title, column in sample.columns.items():
            if column.kind != "number":
                raise InputError(
                    f"Column {title!r} of x does not hold numbers. Convert it, or leave it out."
                )
        return np.column_stack([column.values for column in sample.columns.values()])
    if sample.dtype == object or sample.ndim > 2 or not sample.size:
        raise InputError(
            "x must hold numbers, or rows of numbers of one length. To test other items, draw a "
            "sample from the model and call compare."
        )
    return sample.astype(float).reshape(len(sample), -1)


def _require_rows(size: int, bad: int, kind: str) -> None:
    """Refuse a sample that leaves too little to test. A score's range ends at `bad` rows a side."""
    needed = {"univariate": bad + 1, "multivariate": bad + _FEWEST_ROWS}
    if size < (least := needed.get(kind, 2 * bad + _FEWEST_ROWS)):
        raise InputError(
            f"x has {counted(size, 'row')}, and the test of this model needs {least:,}"
            + (f" when {bad:,} may be bad. Allow less contamination." if bad else ".")
        )


def _warn_of_impossible(x: Array, rows: Array) -> None:
    warn(
        f"The model is rejected because it cannot produce {counted(len(rows), 'value')} of x, such "
        f"as {x[rows[0], 0]:g} at row {rows[0]} (counted from 0). If those are errors, allow for "
        "them with contamination."
    )


def _warn_of_tied_extremes(x: Array, bad: int) -> None:
    """The Stein test gives no weight to a column's extreme values, however many rows have one."""
    for extremes in x.min(axis=0), x.max(axis=0):
        counts = (x == extremes).sum(axis=0)
        if counts[column := counts.argmax()] > bad + max(3, len(x) / 100):
            warn(
                f"{counts[column]:,} rows of x share the extreme value {extremes[column]:g} in "
                f"column {column} (counted from 0), which no density allows. The test ignores "
                "them, so the model may fit worse than it says. Check for a placeholder."
            )


def _warn_of_ties(x: Array) -> None:
    distinct = min(len(np.unique(column)) for column in x.T)
    if distinct <= len(x) / 2:
        warn(
            f"A column of x has only {counted(distinct, 'different value')} in {len(x):,} rows, "
            "but the model is continuous. Rounded values alone may cause a rejection."
        )
