"""`class_shares`, which estimates how common each class is in an unlabelled sample."""

from dataclasses import dataclass

import numpy as np

from kernelmean.core import checks, phrases
from kernelmean.core.errors import InputError, counted, listing, printable, warn
from kernelmean.core.types import Array, Data, Seed
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.outcomes import as_classes, distinct, json_id
from kernelmean.embedding.samples import Samples
from kernelmean.kernels.base import Kernel
from kernelmean.learning.adaptation.class_scores import FOLDS, ClassScores
from kernelmean.learning.adaptation.defaults import with_every_default
from kernelmean.learning.adaptation.mixture_fit import mixture_pvalue
from kernelmean.learning.adaptation.unmixing import mixture_shares, share_intervals

_MOST_CLASSES = 200
_SMOOTHING = 0.1  # the weight of equal shares in the prior, so that no class is ruled out
_UNINFORMATIVE = 0.9  # the width of an interval


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassShares:
    """The result of `class_shares`.

    Attributes:
        classes: The classes, in sorted order.
        shares: The estimated share of each class in the target. They add up to 1.
        intervals: A row (low, high) for each class. It is a confidence interval at the level
            1 − `alpha` for the share in the population that the target was drawn from.
        fits: False if the target was shown not to be a mixture of the classes, as when it holds a
            new one. The shares and the intervals are then not to be trusted.
        pvalue: The p-value of the hypothesis that the target is such a mixture.
        alpha: The significance level.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=200) + np.repeat([0, 10], 100)
        >>> result = km.class_shares(x[::2], ["low"] * 50 + ["high"] * 50, x[1:125:2], rng=0)
        >>> result.classes, result.shares.round(1), result.fits
        (('high', 'low'), array([0.2, 0.8]), True)
    """

    classes: tuple[object, ...]
    shares: Array
    intervals: Array
    fits: bool
    pvalue: float
    alpha: float

    def to_dict(self) -> dict[str, object]:
        """Return the result as plain values that JSON can hold."""
        classes = list(map(json_id, self.classes))
        arrays = {"shares": self.shares.tolist(), "intervals": self.intervals.tolist()}
        return {"type": "class_shares", "schema": 1} | vars(self) | {"classes": classes} | arrays

    def __repr__(self) -> str:
        names = [printable(str(own)) for own in self.classes]
        width = max(map(len, names))
        lines = [f"Class shares in the target, with {100 * (1 - self.alpha):g}% intervals:"]
        for name, share, (low, high) in zip(names, self.shares, self.intervals, strict=True):
            lines.append(f"  {name:{width}}  {share:.3f}  ({low:.3f} to {high:.3f})")
        verdict = "fits the target" if self.fits else "does not fit, so do not trust these shares"
        lines.append(f"A mixture of the classes {verdict} (p-value {phrases.pvalue(self.pvalue)}).")
        return "\n".join(lines)


def class_shares(
    x: Data,
    classes: Data,
    target: Data,
    kernel: Kernel | None = None,
    *,
    alpha: float = 0.05,
    rng: Seed = None,
) -> ClassShares:
    """Estimate the share of each class in an unlabelled sample.

    This assumes label shift: each class has the same distribution in both samples, and only the
    shares differ. Unlike a count of a classifier's answers, the estimate is not biased by the
    classifier's errors. The assumption is tested, and the intervals allow for the sampling noise
    of both samples.

    Args:
        x: The labelled sample: an array, a dataframe, or a list of strings, graphs or other items.
        classes: The class of each row of x. There may be 2 to 200, with at least 5 rows each.
        target: The unlabelled sample, in the same form as x and independent of it.
        kernel: The kernel of the classifier and of the test. By default it is the sum of the
            default kernels of the data's domain.
        alpha: The significance level of the intervals and of the test.
        rng: A seed or a NumPy Generator.

    Returns:
        A `ClassShares` with the shares, their confidence intervals, and whether the mixture fits.

    Warns:
        KernelMeanWarning: If no mixture fits the target, or if classes cannot be told apart.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> sick, unknown = rng.random(300) < 0.5, rng.random(500) < 0.2
        >>> x, target = rng.normal(3 * sick), rng.normal(3 * unknown)
        >>> km.class_shares(x, sick, target, rng=0).shares.round(1)
        array([0.8, 0.2])
    """
    alpha, generator = checks.fraction(alpha, "alpha"), checks.generator(rng)
    samples = Samples.of({"x": x, "target": target}, kernel)
    names, codes = _coded(classes, samples.sizes[0])
    if samples.sizes[1] < FOLDS:
        rows = counted(samples.sizes[1], "row")
        raise InputError(f"target has {rows}, and shares need at least {FOLDS}. Give more rows.")
    samples = with_every_default(samples) if kernel is None else samples
    scores = ClassScores.of(samples, codes, generator)
    # Class probabilities give the most precise estimate if their prior is the target's shares.
    first = mixture_shares(scores.contrasts(np.ones(len(names))), codes)
    contrasts = scores.contrasts(first + _SMOOTHING / len(names))
    pvalue = mixture_pvalue(samples, codes, generator)
    result = ClassShares(
        classes=names,
        shares=mixture_shares(contrasts, codes),
        intervals=share_intervals(contrasts, codes, samples.sizes[1], alpha),
        fits=pvalue > alpha,
        pvalue=pvalue,
        alpha=alpha,
    )
    _warn_of_doubts(result)
    return result


def _coded(classes: Data, rows: int) -> tuple[tuple[object, ...], Array]:
    """The distinct classes, and each row's position among them."""
    labels = as_classes(classes, "classes")
    if isinstance(labels, Frame) or labels.ndim != 1 or len(labels) != rows:
        raise InputError(
            f"classes must hold one class for each of the {counted(rows, 'row')} of x, but it has "
            f"{counted(len(labels), 'row')}."
        )
    names, codes = distinct(labels)
    assert not isinstance(names, Frame)
    if not 2 <= len(names) <= _MOST_CLASSES:
        raise InputError(
            f"classes has {counted(len(names), 'distinct value')}, and shares need 2 to "
            f"{_MOST_CLASSES} classes. Check that it holds classes, and not measurements."
        )
    if len(rare := names[np.bincount(codes) < FOLDS]):
        raise InputError(
            f"Each class needs at least {FOLDS} labelled rows, and there are fewer of "
            f"{listing(rare, 5)}. Label more rows, or merge the rare classes."
        )
    return tuple(own.item() if isinstance(own, np.generic) else own for own in names), codes


def _warn_of_doubts(result: ClassShares) -> None:
    if not result.fits:
        warn(
            f"No mixture of the classes fits the target (p-value {phrases.pvalue(result.pvalue)}). "
            "It may hold a new class, or the classes may have changed, so the shares and their "
            "intervals may be wrong. Label some rows of the target to see."
        )
    widths = np.diff(result.intervals)[:, 0]
    if vague := [result.classes[k] for k in np.flatnonzero(widths > _UNINFORMATIVE)]:
        warn(
            f"The data say almost nothing about the shares of {listing(vague, 5)}, because the "
            "classes can hardly be told apart. Label more rows, merge similar classes, or use "
            "other columns or another kernel."
        )
