"""The result of `closer`."""

from dataclasses import dataclass
from typing import Literal

from kernelmean.comparison.records import Interval, Pair, plain_fields
from kernelmean.comparison.wording import confidence
from kernelmean.core import phrases
from kernelmean.core.display import Reportable
from kernelmean.core.errors import printable
from kernelmean.kernels.base import Kernel


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Closeness(Reportable):
    """The result of `closer`.

    Attributes:
        closer: "x" or "y", or None if neither was shown to be closer to the reference.
        pvalue: The two-sided p-value for equal distances. It allows for bad rows, and decides.
        ordinary_pvalue: The p-value if every row is trusted.
        mmd: The distances of x and of y from the reference. Each is the root of the unbiased
            estimate of the squared MMD, or 0 if that is negative.
        difference: The squared MMD of x minus that of y. It is negative if x is closer.
        difference_interval: A confidence interval for it at the level 1 − `alpha`, which allows
            for bad rows.
        mmd_exact: False if the estimates use only some pairs of rows, as they do on large samples.
        names, sizes: The names of the reference, x and y, and their numbers of rows as given.
        alpha, contamination: The settings of the call.
        kernel: The fitted kernel that defines the distances.
        notes: The warnings that the test issued.
        seed: The value of `rng`, if that was an integer.

    Examples:
        >>> reference, x, y = np.random.default_rng(0).normal(size=(3, 200))
        >>> km.closer(reference, x + 1, y, rng=0).summary
        'Closer: y is closer to the reference than x is.'
    """

    closer: Literal["x", "y"] | None
    pvalue: float
    ordinary_pvalue: float
    mmd: Pair
    difference: float
    difference_interval: Interval
    mmd_exact: bool
    names: tuple[str, ...]
    sizes: tuple[int, ...]
    alpha: float
    contamination: float
    kernel: Kernel
    notes: tuple[str, ...]
    seed: int | None

    schema = 1
    _views = "kernelmean.report.closeness"

    @property
    def summary(self) -> str:
        """The answer in a plain sentence."""
        reference, x, y = self.names
        reference = "the reference" if reference == "reference" else reference
        if self.closer:
            near, far = (x, y) if self.closer == "x" else (y, x)
            return f"Closer: {near} is closer to {reference} than {far} is."
        if self.ordinary_pvalue <= self.alpha:
            near = x if self.difference < 0 else y
            return (
                f"Inconclusive: {near} looks closer to {reference}, but bad rows could explain it."
            )
        return f"Undecided: neither {x} nor {y} was shown to be closer to {reference}."

    @property
    def advice(self) -> tuple[str, ...]:
        """What the answer does and does not mean, and what to try."""
        if self.closer:
            return (
                "Even the closer sample may differ from the reference. Compare the two to see.",
            )
        if self.ordinary_pvalue <= self.alpha:
            return ("If you trust every row, pass contamination=0 (--contamination 0).",)
        return ("This does not show that they are equally close. More rows may tell them apart.",)

    def to_dict(self) -> dict[str, object]:
        """Return the result as plain values that JSON can hold, as `--json` prints it."""
        shape = {"type": "closeness", "schema": self.schema, "closer": self.closer}
        return shape | {"summary": self.summary, "advice": list(self.advice)} | plain_fields(self)

    def __repr__(self) -> str:
        lines = [self.summary, *(f"  {label}: {value}" for label, value in figures(self))]
        return "\n".join(map(printable, lines))


def figures(result: Closeness) -> list[tuple[str, str]]:
    """The main figures, each with its label."""
    _, x, y = result.names
    low, high = map(phrases.number, result.difference_interval)
    interval = f"{confidence(result.alpha)} {low} to {high}"
    pvalue = phrases.pvalue(result.pvalue)
    if result.contamination:
        pvalue += (
            f" if up to {phrases.percent(result.contamination)} of the rows are bad; "
            f"{phrases.pvalue(result.ordinary_pvalue)} if none is"
        )
    return [
        ("p-value", pvalue),
        (f"Distance (MMD) of {x}", phrases.number(result.mmd[0])),
        (f"Distance (MMD) of {y}", phrases.number(result.mmd[1])),
        (
            "Difference of their squares",
            f"{phrases.number(result.difference)} ({interval})",
        ),
    ]
