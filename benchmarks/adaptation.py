"""Domain adaptation: `match_weights` beside skada, and `class_shares` beside QuaPy's KDEy.

A peer that is not installed is left out.
"""

import time
import warnings
from functools import cache, partial
from importlib.util import find_spec

import harness
import numpy as np
from balancing import BEFORE_TRAINING, EXPERIMENT, lalonde
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import kernelmean as km

# Weights.


def skada_weights(name, source, target):
    import skada

    rows = StandardScaler().fit_transform(np.vstack([source, target]))
    domains = np.repeat([1, -1], [len(source), len(target)])
    found = getattr(skada, name)().fit_transform(rows, sample_domain=domains)
    return found[-1]["sample_weight"][: len(source)]


def weighters():
    methods = {"unweighted": lambda source, _: np.ones(len(source)), "ours": km.match_weights}
    if find_spec("skada"):
        methods["skada, KMM"] = partial(skada_weights, "KMMReweightAdapter")
        methods["skada, neighbours"] = partial(skada_weights, "NearestNeighborReweightAdapter")
    return methods


def kang_schafer(method, seed, rows=1000):
    """The error of the respondents' weighted mean, given only transformed covariates."""
    rng = np.random.default_rng(seed)
    a, b, c, d = z = rng.normal(size=(4, rows))
    outcome = 210 + [27.4, 13.7, 13.7, 13.7] @ z + rng.normal(size=rows)
    responds = rng.random(rows) < expit([-1, 0.5, -0.25, -0.1] @ z)
    seen = [np.exp(a / 2), b / (1 + np.exp(a)) + 10, (a * c / 25 + 0.6) ** 3, (b + d + 20) ** 2]
    table = np.column_stack(seen)
    return np.average(outcome[responds], weights=method(table[responds], table)) - 210


def training_effect(method, data):
    survey, treated = lalonde(data)
    weights = method(*(own[BEFORE_TRAINING].to_numpy() for own in (survey, treated)))
    return treated["re78"].mean() - np.average(survey["re78"], weights=weights)


def weights_table(options):
    for name, method in weighters().items():
        start = time.process_time()
        errors = [kang_schafer(method, seed) for seed in range(options.runs)]
        seconds = (time.process_time() - start) / options.runs
        # KMM holds several Gram matrices of the survey's 15,992 rows, at 2 GB each.
        feasible = options.data.is_dir() and "KMM" not in name
        effect = f"{training_effect(method, options.data):,.0f}" if feasible else ""
        yield name, f"{np.sqrt(np.mean(np.square(errors))):.2f}", f"{seconds:.2f}", effect
    yield "target", "1.8 or less", "", f"{EXPERIMENT:,} ± 400"


def processor_seconds(name, rows):
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(rows, 10)), rng.normal(0.2, 1, size=(rows, 10))
    warnings.simplefilter("ignore")
    start = time.process_time()
    if name == "match_weights":
        km.match_weights(source, target)
    else:
        km.class_shares(source, source[:, :5].argmax(axis=1), target, rng=0)
    return time.process_time() - start


def cost_table(options):
    for name in "match_weights", "class_shares":
        megabytes, seconds = harness.peak_memory(processor_seconds, name, options.rows)
        yield name, f"{options.rows:,}", f"{seconds:.1f}", f"{megabytes:,.0f}"


# Class shares. A problem returns x, its classes, the target, its classes, and their true shares.


def from_table(table, rng, labelled, new=0.0):
    """300 target rows with Dirichlet(1) shares. A share `new` is of a class that has no labels."""
    x, classes = table()
    known, rest = np.split(rng.permutation(len(x)), [labelled])
    shares = rng.dirichlet(np.ones(classes.max() + 1))
    if new:
        hidden = rng.integers(len(shares))
        known, shares[hidden] = known[classes[known] != hidden], 0
        shares *= (1 - new) / shares.sum()
        shares[hidden] = new
    # Rows are drawn with replacement only if a class has too few.
    pools = [rest[classes[rest] == k] for k in range(len(shares))]
    counts = rng.multinomial(300, shares)
    drawn = np.concatenate([np.resize(own, n) for own, n in zip(pools, counts, strict=True)])
    return x[known], classes[known], x[drawn], classes[drawn], shares


def normal_classes(rng, labelled, unlabelled, gap, axes=(0, 1, 2)):
    """Three normal classes in four dimensions, each moved by `gap` along its own of the `axes`."""
    shares = rng.dirichlet(np.ones(3))
    classes, hidden = np.arange(labelled) % 3, rng.choice(3, unlabelled, p=shares)
    x, target = (rng.normal(gap * np.eye(4)[np.take(axes, own)]) for own in (classes, hidden))
    return x, classes, target, hidden, shares


@cache
def digits():
    x, classes = load_digits(return_X_y=True)
    return x / 16, classes


@cache
def spam(data):
    table = np.loadtxt(data / "tables" / "spambase.data", delimiter=",")
    return StandardScaler().fit_transform(np.log1p(table[:, :-1])), table[:, -1].astype(int)


def counting(x, classes, target):
    return np.bincount(SVC().fit(x, classes).predict(target), minlength=classes.max() + 1) / 300


def kdey(classifier, x, classes, target):
    from quapy.method.aggregative import KDEyML

    return KDEyML(classifier()).fit(x, classes).predict(target)


def shares_table(options):
    """The mean absolute error, against the shares that the target's rows really have."""
    methods = {"ours": lambda *given: km.class_shares(*given, rng=0).shares, "count SVM": counting}
    if find_spec("quapy"):
        methods["KDEy, logistic"] = partial(kdey, partial(LogisticRegression, max_iter=1000))
        methods["KDEy, SVM"] = partial(kdey, partial(SVC, probability=True, random_state=0))
    problems = [
        partial(from_table, digits, labelled=900),
        partial(normal_classes, labelled=300, unlabelled=300, gap=1.5),
        *[partial(from_table, partial(spam, options.data), labelled=500)] * options.data.is_dir(),
    ]

    def error(method, problem, seed):
        *given, hidden, shares = problem(np.random.default_rng(seed))
        return np.abs(method(*given) - np.bincount(hidden, minlength=len(shares)) / 300).mean()

    for name, method in methods.items():
        errors = [[error(method, own, seed) for seed in range(options.runs)] for own in problems]
        yield name, *(f"{own:.4f}" for own in np.mean(errors, axis=1))


def level_table(options):
    on_digits = partial(from_table, digits, labelled=900)
    problems = {
        "digits": (on_digits, 1),
        "digits, 5% of a new class": (partial(on_digits, new=0.05), 0.5),
        "digits, 10% of a new class": (partial(on_digits, new=0.1), 0.5),
    }
    for sizes in (30, 30, 3), (30, 1000, 2), (150, 150, 0), (150, 150, 1), (150, 2000, 5):
        settings = dict(zip(("labelled", "unlabelled", "gap"), sizes, strict=True))
        title = "normal, {} labelled, {} in the target, gap {}".format(*sizes)
        problems[title] = partial(normal_classes, **settings), 5
    twins = partial(normal_classes, labelled=150, unlabelled=150, gap=3, axes=(0, 1, 1))
    problems["normal, 150 a side, two classes identical"] = twins, 5
    for title, (problem, factor) in problems.items():
        found = []
        for seed in range(int(options.runs * factor)):
            *given, _, shares = problem(np.random.default_rng(seed))
            result = km.class_shares(*given, rng=seed)
            (low, high), shares = result.intervals.T, shares[list(result.classes)]
            covered = (low <= shares) & (shares <= high)
            found.append((covered.mean(), np.mean(high - low), not result.fits))
        yield title, len(found), *(f"{own:.3f}" for own in np.mean(found, axis=0))


TABLES = {
    "weights": (weights_table, ["Method", "Kang–Schafer, RMSE", "CPU seconds", "lalonde, effect"]),
    "shares": (shares_table, ["Mean absolute error", "digits", "overlapping normals", "spambase"]),
    "level": (level_table, ["Problem", "Runs", "Coverage", "Mean width", "fits is false"]),
    "cost": (cost_table, ["Function", "Rows a side", "CPU seconds", "Peak MB"]),
}


def main():
    arguments = harness.parser(__doc__)
    arguments.add_argument("--runs", type=int, default=50)
    arguments.add_argument("--rows", type=int, default=100_000, help="rows a side that are timed")
    arguments.add_argument("--only", choices=TABLES, nargs="+", default=list(TABLES))
    options = arguments.parse_args()
    warnings.simplefilter("ignore")
    print(harness.machine(), end="\n\n")
    for table, header in map(TABLES.get, options.only):
        harness.print_table(header, table(options))


if __name__ == "__main__":
    main()
