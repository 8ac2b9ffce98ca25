"""The sentences and lists that only the pictures and pages need."""

import re
from collections.abc import Iterator

import numpy as np

from kernelmean.comparison.overview.records import CLUSTERS_KEPT, OUTLIERS_KEPT, Excerpt
from kernelmean.comparison.records import FeatureChange, Row
from kernelmean.comparison.result import Comparison
from kernelmean.comparison.wording import sample_of
from kernelmean.core import phrases
from kernelmean.core.errors import counted
from kernelmean.inference.dependence.hsic import IndependenceResult
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.propagation.result import Propagation
from kernelmean.report.settings import Facts, kernel_words

Result = Comparison | Propagation | TwoSampleResult | IndependenceResult

OUTLIERS_LISTED, _SUSPECTS_LISTED = OUTLIERS_KEPT, 10

# What each of `wording.figures` means.
GLOSSES = {
    "Effective rows": "How many equally weighted rows would be as precise.",
    "Ordinary p-value": "How often chance alone would give a difference this large.",
    "Robust p-value": "The same, if the bad rows were placed to mislead as much as they can.",
    "Effect (0 to 1)": "The largest difference found: 0 for none, 1 for no overlap at all.",
    "Distance (MMD)": (
        "The maximum mean discrepancy: the whole difference as one number, 0 for none. "
        "Its scale depends on the kernel."
    ),
}

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def names_in(result: Result) -> Iterator[str]:
    """The user's own texts that a page about this result may quote."""
    if isinstance(result, Propagation):
        yield from (str(node) for node, _ in least_trusted(result))
        yield from (*result.files, *result.settings.get("values", ()))
    if not isinstance(result, Comparison):
        return
    yield from (*result.names, *filter(None, result.files), *result.strata, *result.adjust)
    for column in result.columns:
        yield from (column.name, *(category.name for category in column.categories))
        if column.changed and isinstance(column.histogram.bins, tuple):
            yield from column.histogram.bins
    yield from (text for own in result.features for text in (own.name, own.title))
    yield from (covariate.name for covariate in result.balance)
    for finding in result.findings:
        yield from finding.columns
    for segment in result.segments:
        yield from (*segment.where, *(v for v in segment.where.values() if isinstance(v, str)))
    members = (row for feature in leading_clusters(result) for row in feature.typical)
    for row in (*result.outliers[:OUTLIERS_LISTED], *result.typical, *members):
        cells = (text for cell in row.cells for text in (cell.value, cell.usual))
        yield from (text for text in (row.id, *cells) if isinstance(text, str))


def typical_rows(result: Comparison, most: int) -> list[Row]:
    """The `most` typical rows of the first sample, and then those of the second."""
    sides = ([row for row in result.typical if row.sample == side] for side in "ab")
    return [row for side in sides for row in side[:most]]


def leading_clusters(result: Comparison) -> list[FeatureChange]:
    """The clusters whose typical rows are shown."""
    return [own for own in result.features if own.typical][:CLUSTERS_KEPT]


def quoted_rows(result: Comparison, most: int) -> list[tuple[str, Excerpt]]:
    """The excerpts of the typical rows, each with the name of its sample."""
    found = ((row, result._overview.excerpt(row)) for row in typical_rows(result, most))
    return [(sample_of(result, row), excerpt) for row, excerpt in found if excerpt]


def without_python(sentence: str) -> str:
    """Where a message gives an option both as Python and as a flag, keep only the flag."""
    sentence = re.sub(r"\b([a-z]{4,}|run(?=_))\w*=\S* \((--\1[^()]*)\)", r"\2", sentence)
    sentence = re.sub(r" \(\w+=\S+ in km\.\w+\)", "", sentence)
    return sentence.replace(" at alpha=", " at the threshold ")


def with_powers(figure: str) -> str:
    """Write a number such as 3e-07 as 3 × 10⁻⁷."""
    return re.sub(
        r"(?<=\d)e([+-]\d+)", lambda e: f" × 10{str(int(e[1])).translate(_SUPERSCRIPTS)}", figure
    )


def counting(result: Comparison) -> str:
    """How to find a listed row in the input."""
    first, second = result.files
    where = first if first and first == second else None
    if any(row.place for row in (*result.outliers, *result.typical)):
        return f"A row's place is where to find it in {where or 'the file of its sample'}."
    scope = f"through the whole of {where}" if where else "in each sample"
    return f"Rows are counted from 1 {scope}{', without any header' * bool(result.columns)}."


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
    if not found.informative and not found._worse:
        return "No clear gain:", "the predictions are not clearly better than the average label."
    verdict, way = ("Better", "less") if found.informative else ("Worse", "more")
    change = f"{abs(found.improvement):.1%} {way} error"
    return f"{verdict} than guessing:", (
        f"predictions have {change} than a guess of the average label."
    )


def least_trusted(result: Propagation) -> list[tuple[object, float]]:
    """The ids and weights of the labels that were discounted most."""
    weights = result.label_weights
    rows = np.argsort(weights, kind="stable")[:_SUSPECTS_LISTED]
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
        if result.contamination:
            facts.append(("Bad pairs allowed", phrases.percent(result.contamination)))
        kernels = filter(None, (result.kernel, result.output_kernel))
        return [*facts, ("Kernels", " and ".join(map(kernel_words, kernels)))]
    if result.tolerated_contamination is not None:
        share = phrases.percent(result.tolerated_contamination, down=True)
        facts.append(("Bad rows tolerated", f"up to {share} of each sample"))
    return [*facts, ("Level (alpha)", f"{result.alpha:g}"), ("Kernel", kernel_words(result.kernel))]
