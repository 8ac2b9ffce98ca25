"""The level, power and cost of goodness_of_fit, beside SciPy's classical tests."""

import time
import warnings

import harness
import numpy as np
from scipy import stats

import kernelmean as km

GAMMA, NORMAL = stats.gamma(5, scale=5), stats.norm()
COVARIANCE = 0.5 + 0.5 * np.eye(5)
NORMAL_5 = stats.multivariate_normal(np.zeros(5), COVARIANCE)
STUDENT_5 = stats.multivariate_t(np.zeros(5), COVARIANCE, df=3)
PRECISION = np.linalg.inv(COVARIANCE)


def student_score(x):
    return -8 * x @ PRECISION / (3 + np.sum(x @ PRECISION * x, axis=1, keepdims=True))


# Each model, as a distribution and as a score function.
MODELS = {
    "normal": (NORMAL, np.negative),
    "Gamma(5)": (GAMMA, lambda x: 4 / x - 1 / 5),
    "uniform": (stats.uniform(), np.zeros_like),
    "exponential": (stats.expon(), lambda x: -np.ones_like(x)),
    "Beta(0.5, 0.5)": (stats.beta(0.5, 0.5), lambda x: 0.5 / (1 - x) - 0.5 / x),
    "Cauchy": (stats.cauchy(), lambda x: -2 * x / (1 + x * x)),
    "Poisson(3)": (stats.poisson(3), None),
    "normal, 5 columns": (NORMAL_5, lambda x: -x @ PRECISION),
    "t(3), 5 columns": (STUDENT_5, student_score),
}


def drawn(law, size, bad=0.0, value=0.0):
    """A function that draws a sample, of which a share `bad` is replaced by `value`."""

    def make(rng):
        x = law.rvs(size, random_state=rng).astype(float)
        x[: round(bad * size)] = value
        return x

    return make


def rates(make, name, runs, contamination=0.0):
    """The share of rejections by the distribution, by its score, and by SciPy's two tests."""
    (law, score), found = MODELS[name], []
    classical = hasattr(law, "ppf") and score and not contamination
    for rng in map(np.random.default_rng, range(runs)):
        x = make(rng)
        ours = [
            km.goodness_of_fit(x, model, contamination=contamination, rng=rng).pvalue
            if model
            else np.nan
            for model in (law, score)
        ]
        peers = (stats.ks_1samp, stats.cramervonmises)
        found.append(ours + [test(x, law.cdf).pvalue if classical else np.nan for test in peers])
    return np.where(np.isnan(found[0]), np.nan, np.mean(np.array(found) <= 0.05, axis=0))


def cells(values):
    return ["" if np.isnan(value) else f"{value:.3f}" for value in values]


def level(runs):
    for name, (law, _) in MODELS.items():
        for size in 20, 200:
            yield f"{name}, n = {size}", *cells(rates(drawn(law, size), name, runs))


def gamma(runs):
    found = []
    for shift in 0, 0.1, 0.2, 0.3, 0.4:
        found.append(rates(drawn(stats.gamma(5 + shift, scale=5), 500), "Gamma(5)", runs))
        yield f"Gamma({5 + shift}) against Gamma(5), n = 500", *cells(found[-1])
    yield "the mean over 5.1 to 5.4", *cells(np.mean(found[1:], axis=0))


def power(runs):
    def bump(rng):
        return np.where(rng.random(200) < 0.1, rng.normal(0.5, 0.05, 200), rng.normal(size=200))

    shifted = stats.multivariate_normal([0.25, 0, 0, 0, 0], COVARIANCE)
    looser = stats.multivariate_normal(np.zeros(5), 0.4 + 0.6 * np.eye(5))
    for title, make, name in [
        ("a deviation of 1.15", drawn(stats.norm(0, 1.15), 200), "normal"),
        ("t(6)", drawn(stats.t(6), 200), "normal"),
        ("a narrow bump of 10%", bump, "normal"),
        ("Beta(1.3, 1.3)", drawn(stats.beta(1.3, 1.3), 200), "uniform"),
        ("Gamma(1.2)", drawn(stats.gamma(1.2), 200), "exponential"),
        ("a shift of 0.3", drawn(stats.cauchy(0.3), 200), "Cauchy"),
        ("negative binomial", drawn(stats.nbinom(6, 2 / 3), 200), "Poisson(3)"),
        ("one column shifted by 0.25", drawn(shifted, 200), "normal, 5 columns"),
        ("correlations of 0.4", drawn(looser, 200), "normal, 5 columns"),
    ]:
        yield f"{title} against {name}, n = 200", *cells(rates(make, name, runs))


def contaminated(runs):
    for shift in 0, 0.6, 1:
        for value in 1000, 40, 8:
            make = drawn(stats.gamma(5 + shift, scale=5), 500, 0.05, value)
            found = rates(make, "Gamma(5)", runs, 0.05)
            yield f"Gamma({5 + shift}) against Gamma(5), n = 500, 5% at {value}", *cells(found)
    for shift, value in (0, 100), (0, 1.5), (0.5, 100):
        law = stats.multivariate_normal([shift, 0, 0, 0, 0], COVARIANCE)
        found = rates(drawn(law, 300, 0.05, value), "normal, 5 columns", runs, 0.05)
        yield f"5 columns, one shifted by {shift}, n = 300, 5% at {value}", *cells(found)


def cpu_seconds(name, form, size, contamination):
    x = MODELS[name][0].rvs(size, random_state=0)
    km.goodness_of_fit(x[:50], MODELS[name][form], rng=0)
    start = time.process_time()
    km.goodness_of_fit(x, MODELS[name][form], contamination=contamination, rng=0)
    return time.process_time() - start


def cost():
    for case in [
        ("Gamma(5)", 0, 1_000_000, 0.0),
        ("Gamma(5)", 1, 100_000, 0.0),
        ("normal, 5 columns", 1, 1500, 0.0),
        ("normal, 5 columns", 1, 100_000, 0.0),
        ("normal, 5 columns", 1, 100_000, 0.05),
    ]:
        megabytes, seconds = harness.peak_memory(cpu_seconds, *case)
        name, form, size, share = case
        form = "score" if form else "distribution"
        yield name, form, f"{size:,}", share, f"{seconds:.1f}", f"{megabytes:.0f}"


if __name__ == "__main__":
    tables = {table.__name__: table for table in (level, gamma, power, contaminated)}
    arguments = harness.parser(__doc__)
    arguments.add_argument("--runs", type=int, default=500)
    arguments.add_argument("--only", nargs="+", choices=[*tables, "cost"])
    options = arguments.parse_args()
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    header = ["Distribution", "Score", "Kolmogorov–Smirnov", "Cramér–von Mises"]
    for name in options.only or [*tables, "cost"]:
        if name == "cost":
            harness.print_table(["Model", "As a", "Rows", "Allowed", "CPU seconds", "MB"], cost())
        else:
            harness.print_table([f"Rejected at 5%: {name}", *header], tables[name](options.runs))
