"""The settings at the foot of a page, in plain words. The JSON holds their exact values."""

import re
from numbers import Real

from kernelmean.comparison import wording
from kernelmean.comparison.result import Comparison
from kernelmean.core import phrases
from kernelmean.core.errors import counted, listing
from kernelmean.kernels.base import Composite, Kernel, Product, Scaled, Sum
from kernelmean.kernels.encoded.kernel import Encoded
from kernelmean.propagation.result import Propagation

Facts = list[tuple[str, str]]

_MODELS = {
    "transductive": "labels spread from item to item through their groups",
    "additive": "a sum of one effect for each of the item's groups",
    "incidence": "labels of the items that are in similar groups",
    "features": "labels of the items with similar features",
    "smoothed": "labels of the items with similar features, after averaging features within groups",
    "operator": "a function of the features that varies little within groups",
    "labelled mean": "the average label",
}


def of_comparison(result: Comparison) -> Facts:
    units = "pairs of rows" if result.paired else f"{result.unit}s"
    if result.run_length:
        units = f"runs of {counted(result.run_length, 'row')}"
    approximate = result.ordinary_test.method == "nystrom"
    test = "a permutation test" + ", with an approximate kernel" * approximate
    if result.ordinary_test.method == "multiplier":
        test = "a multiplier bootstrap"
    roles = {
        "Strata": result.strata,
        "Adjusted for": result.adjust,
        "Sampling weights": [result.weights] if result.weights else (),
        "Counts of observations": [result.counts] if result.counts else (),
    }
    return [
        *((role, listing(names, 100)) for role, names in roles.items() if names),
        (f"Bad {result.unit}s allowed (contamination)", wording.allowance(result)),
        ("Threshold for p-values (alpha)", phrases.number(result.alpha)),
        ("Rows used", " and ".join(f"{count:,}" for count in result.rows_used)),
        ("Independent units", units),
        ("Ordinary test", test),
        ("Rate of false alarms", "exact" if result.exact_level else "approximate (asymptotic)"),
        ("Measure of similarity", kernel_words(result.kernel)),
        ("Seed", seed_words(result.seed)),
    ]


def of_propagation(result: Propagation) -> Facts:
    given = result.settings
    facts = [
        (f"{share:.0%} of each prediction", _MODELS[model])
        for model, share in result._model_shares().items()
        if share >= 0.005
    ]
    facts += [("Not tried, as not worth its cost here", _MODELS[m]) for m in given["left_out"]]
    facts += [
        ("Pull towards an item's groups (gamma)", phrases.number(given["gamma"])),
        ("Pull towards the average label (prior)", phrases.number(given["prior"])),
        ("Predictions tuned on hidden labels", "yes" if given["calibrate"] else "no"),
        ("Doubtful labels discounted", "yes" if given["robust"] else "no"),
    ]
    # The kernel is held as its repr, in which the names of any columns are quoted.
    unquoted = re.sub(r"""(['"]).*?\1""", "", given.get("kernel", ""))
    if classes := re.findall(r"([A-Z]\w*)\(", unquoted):
        facts.append(("Similarity of features", " with ".join(map(_kernel_name, classes))))
    return [*facts, ("Seed", seed_words(given.get("seed")))]


def kernel_words(kernel: Kernel) -> str:
    """A kernel's name and simple parameters, as in 'the Gaussian kernel (bandwidth 1.41)'."""
    if isinstance(kernel, Composite):
        parts = " and ".join(map(kernel_words, kernel.parts))
        if isinstance(kernel, Scaled):
            return f"{phrases.number(kernel.factor)} times {parts}"
        if isinstance(kernel, Sum | Product):
            return f"the {type(kernel).__name__.lower()} of {parts}"
        return f"{_kernel_name(type(kernel).__name__)} of {parts}"
    if isinstance(kernel, Encoded):
        return f"{kernel_words(kernel.base)} on the vectors from {kernel._encoder_name}"
    parameters = ", ".join(
        f"{name.replace('_', ' ')} {_parameter(value)}"
        for name, value in vars(kernel).items()
        if isinstance(value, Real | str | Kernel) and not name.startswith("_")
    )
    return _kernel_name(type(kernel).__name__) + (f" ({parameters})" if parameters else "")


def _kernel_name(class_name: str) -> str:
    return f"the {re.sub('(?<=[a-z])(?=[A-Z])', ' ', class_name).strip('_')} kernel"


def _parameter(value: Real | str | Kernel) -> str:
    if isinstance(value, Kernel):
        return kernel_words(value)
    if isinstance(value, bool):
        return "on" if value else "off"
    return value if isinstance(value, str) else phrases.number(float(value))


def seed_words(seed: int | None) -> str:
    return "none was given, so another run may differ a little" if seed is None else str(seed)
