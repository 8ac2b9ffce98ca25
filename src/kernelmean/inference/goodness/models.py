"""Reads a model: calls a score function, or maps a SciPy distribution to the standard normal."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from scipy.linalg import solve_triangular
from scipy.special import ndtri

from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array

_NORMAL, _STUDENT = type(stats.multivariate_normal([0.0])), type(stats.multivariate_t([0.0]))
_NOT_SCORES = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "rvs", "score_samples")
_SINGULAR = 1e-7  # the share of a column's deviation that the columns before it do not explain
_FAR = 1e100


def kind_of(model: Any) -> str:
    """Whether the model is "univariate", "multivariate" or a "score" function."""
    if isinstance(model, _NORMAL | _STUDENT):
        return "multivariate"
    if callable(model) and hasattr(model, "rvs"):
        if isinstance(model, stats.rv_histogram) or hasattr(model, "xk"):  # it has no parameters
            return "univariate"
        raise InputError(
            "model is a family of distributions. Give its parameters, as in stats.norm(0, 1)."
        )
    if not isinstance(model, type):
        if hasattr(model, "cdf") and hasattr(model, "support"):
            return "univariate"
        is_density = hasattr(model, "pdf") or getattr(model, "__name__", None) in _NOT_SCORES
        if callable(model) and not is_density:
            return "score"
    raise InputError(
        "model must be a function that returns the gradient of the log density at each row, or a "
        "frozen scipy.stats distribution that is univariate, multivariate normal or multivariate "
        f"t; got {model!r:.80}. To test another model, draw a sample from it and call compare."
    )


def is_discrete(model: Any) -> bool:
    """Whether a univariate model has atoms. SciPy's newer classes all have a `pmf` and a `pdf`."""
    return hasattr(model, "pmf") and bool(
        model.pmf(model.median()) > 0 or not hasattr(model, "pdf")
    )


def scores_at(score: Callable[[Array], object], x: Array) -> Array:
    """The score function's value at each row, which may not be finite."""
    with np.errstate(all="ignore"):
        returned = score(x.copy())
    values = np.asarray(returned)
    if values.dtype.kind not in "iuf":
        raise InputError(f"The score function must return real numbers; got {returned!r:.80}.")
    if values.shape != x.shape and (*values.shape, 1) != x.shape:
        raise InputError(
            f"The score function returned shape {values.shape} for rows of shape {x.shape}. It "
            "must return the same shape: the gradient of the log density at each row."
        )
    return values.astype(float).reshape(x.shape)


def normal_scores(model: Any, x: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Values that are standard normal if x is from a univariate model, and the impossible rows.

    A value with a probability of its own is spread at random over its step of the distribution
    function. An impossible value becomes infinite.
    """
    low, high = model.support()
    if np.ndim(low) or np.isnan(low):
        flaw = "are arrays" if np.ndim(low) else "are not valid"
        raise InputError(f"The parameters of the model {flaw}. It must be a single distribution.")
    _require_columns(x, 1)
    x, upper_tail = x[:, 0], getattr(model, "sf", None) or model.ccdf
    # A new stream, because x may have been simulated from the very seed that `rng` has.
    spread = 1 - np.random.default_rng(rng.integers(2**63)).random(len(x))
    with np.errstate(all="ignore"):
        below, above = model.cdf(x), upper_tail(x)
        if is_discrete(model):
            impossible, mass = model.logpmf(x) == -np.inf, model.pmf(x)
            below, above = below - spread * mass, above + spread * mass
        elif isinstance(getattr(model, "dist", None), type(stats.vonmises)) and np.isinf(low):
            # These are angles, and the distribution function gains 1 with each turn.
            impossible, below, above = np.zeros(len(x), dtype=bool), below % 1, above % 1
        else:
            # Rounding can put a value on an edge of the support. It counts as an ordinary extreme.
            impossible = (model.logpdf(x) == -np.inf) & (x != low) & (x != high)
            first = max(model.cdf(np.nextafter(float(low), high)), 1 / len(x))
            last = max(upper_tail(np.nextafter(float(high), low)), 1 / len(x))
            below = np.where(x == low, spread * first, below)
            above = np.where(x == high, spread * last, above)
    values = np.where(impossible, np.inf, _normal_quantile(below, above))
    if np.isnan(values).any():
        raise InputError(
            f"The model's distribution function is NaN at {x[np.isnan(values)][0]:g}. Check its "
            "parameters."
        )
    return values, impossible


def spherical_scores(model: Any, x: Array) -> tuple[Array, Array]:
    """Rows that are standard normal if x is from a multivariate normal or t model.

    Each row is whitened, and its length is then moved to the same quantile of the χ distribution.
    The second result holds the normal score of each length.
    """
    is_normal, columns = isinstance(model, _NORMAL), model.dim
    _require_columns(x, columns)
    centre, shape = (model.mean, model.cov) if is_normal else (model.loc, model.shape)
    try:
        root = np.linalg.cholesky(shape)
    except np.linalg.LinAlgError:
        root = np.zeros_like(shape)
    if not np.all(np.diag(root) > _SINGULAR * np.sqrt(np.diag(shape))):
        raise InputError(
            "The model's covariance is singular, so it has no density. Leave out the columns "
            "that the others determine."
        )
    white = solve_triangular(root, np.clip(x - centre, -_FAR, _FAR).T, lower=True).T
    white = np.nan_to_num(white, nan=_FAR).clip(-_FAR, _FAR)
    squares = np.maximum(np.sum(white * white, axis=1), _FAR**-2)
    if is_normal or np.isinf(model.df):
        below, above = stats.chi2.cdf(squares, columns), stats.chi2.sf(squares, columns)
    else:
        law = stats.f(columns, model.df, scale=columns)
        below, above = law.cdf(squares), law.sf(squares)
    lengths = stats.chi.isf(np.maximum(above, 1e-300), columns)
    return white * (lengths / np.sqrt(squares))[:, None], _normal_quantile(below, above)


def _normal_quantile(below: Array, above: Array) -> Array:
    """Φ⁻¹ of a probability, computed from the smaller tail, which is the more precise."""
    return np.where(below < above, ndtri(below.clip(0, 1)), -ndtri(above.clip(0, 1)))


def _require_columns(x: Array, count: int) -> None:
    if x.shape[1] != count:
        raise InputError(
            f"x has {counted(x.shape[1], 'column')}, but the model has "
            f"{counted(count, 'dimension')}. Give x one row for each observation."
        )
