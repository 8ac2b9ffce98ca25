"""The sentences and lists that only the pictures and pages need."""

import numpy as np

from kernelmean.comparison import wording
from kernelmean.comparison.result import Comparison
from kernelmean.core import phrases
from kernelmean.core.errors import counted
from kernelmean.inference.dependence.hsic import IndependenceResult
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.propagation.result import Propagation

Facts = list[tuple[str, str]]
Result = Comparison | Propagation | TwoSampleResult | IndependenceResult

# What each of `wording.figures` means.
GLOSSES = {
    "Ordinary p-value": "How often chance alone would give a difference this large.",
    "Robust p-value": "The same, if the bad rows were placed to mislead as much as they can.",
    "Effect (0 to 1)": "The largest difference found: 0 for none, 1 for no overlap at all.",
    "Distance (MMD)": (
        "The maximum mean discrepancy: the whole difference as one number, 0 for none. "
        "Its scale depends on the kernel."
    ),
}


def comparison_settings(result: Comparison) -> Facts:
    ordinary, robust = result.ordinary_test, result.robust_test
    units = "pairs of rows" if result.paired else f"{result.unit}s"
    if result.run_length:
        units = f"runs of {counted(result.run_length, 'row')}"
    return [
        (f"Bad {result.unit}s allowed (contamination)", wording.allowance(result)),
        ("Threshold for p-values (alpha)", f"{result.alpha:g}"),
        ("Rows used", " and ".join(f"{count:,}" for count in result.rows_used)),
        ("Independent units", units),
        ("Tests", f"{ordinary.method} (ordinary), {robust.method} (robust)"),
        ("Kernel (the measure of similarity)", repr(result.kernel)),
        ("Seed", _seed(result.seed)),
    ]


def propagation_headline(result: Propagation) -> tuple[str, str]:
    """The headline in two parts: the verdict, and the rest of the sentence."""
    found = result.evaluation
    if not result.converged:
        return "Unreliable:", "the solver did not converge, so the predictions may be inaccurate."
    if found is None:
        unlabelled = int((~result.labelled).sum())
        if not unlabelled:
            return "Nothing to predict:", "every item already has a label."
        return "Predicted, not checked:", (
            f"a distribution for {counted(unlabelled, 'unlabelled item')}, "
            f"from {counted(len(result.labels), 'label')}."
        )
    if not found.informative:
        return "No clear gain:", "the predictions are not clearly better than the average label."
    return "Better than guessing:", (
        f"predictions have {found.improvement:.1%} less error than a guess of the average label."
    )


def propagation_settings(result: Propagation) -> Facts:
    settings = dict(result.settings)
    seed, members = settings.pop("seed", None), settings.pop("members")
    facts = [(name.replace("_", " ").capitalize(), _setting(v)) for name, v in settings.items()]
    for member in sorted(members, key=lambda member: -member["weight"]):
        if member["weight"] >= 0.005:
            rest = {k: v for k, v in member.items() if k not in ("model", "weight")}
            text = member["model"] + (f" ({_setting(rest)})" if rest else "")
            facts.append((f"{member['weight']:.0%} of the blend", text))
    return [*((name, text) for name, text in facts if text), ("Seed", _seed(seed))]


def least_trusted(result: Propagation, most: int) -> list[tuple[object, float]]:
    """The ids and weights of the labels that were discounted most."""
    weights = result.label_weights
    rows = np.argsort(weights, kind="stable")[:most]
    return [(result.labels.index[row], weights[row]) for row in rows if weights[row] < 1]


def headline(result: Result) -> str:
    if isinstance(result, Comparison):
        return result.summary
    if isinstance(result, Propagation):
        return " ".join(propagation_headline(result))
    pvalue = f"p-value {phrases.pvalue(result.pvalue)}"
    if not isinstance(result, TwoSampleResult):
        return f"Test of independence: {pvalue}"
    if result.reject:
        return f"The samples differ ({pvalue})"
    if result.smallest_pvalue > result.alpha:
        return f"The samples are too small to tell ({pvalue})"
    return f"No difference detected ({pvalue})"


def facts_of_test(result: TwoSampleResult | IndependenceResult) -> Facts:
    facts = [("Statistic", phrases.number(result.statistic, 4)), ("Method", result.method)]
    if not isinstance(result, TwoSampleResult):
        return [*facts, ("Kernels", f"{result.kernel!r} and {result.output_kernel!r}")]
    if result.tolerated_contamination is not None:
        share = phrases.percent(result.tolerated_contamination, down=True)
        facts.append(("Bad rows tolerated", f"up to {share} of each sample"))
    return [*facts, ("Level (alpha)", f"{result.alpha:g}"), ("Kernel", repr(result.kernel))]


def _seed(seed: int | None) -> str:
    return "none was given, so another run may differ a little" if seed is None else str(seed)


def _setting(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{k.replace('_', ' ')}: {_setting(v)}" for k, v in value.items())
    if isinstance(value, list | tuple):
        return "; ".join(map(_setting, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None:
        return "automatic"
    return phrases.number(value, 4) if isinstance(value, float) else str(value)
