"""The level and power of the tests with strata, covariates and sampling weights.

Each line gives the share of runs in which the ordinary and the robust test reject at 5%. With
--kci, causal-learn's KCI test runs on the problems that have covariates.
"""

import re
import time
import warnings
from functools import partial

import numpy as np
from harness import parser
from scipy.special import expit, ndtr

from kernelmean.comparison.inputs.roles import Roles
from kernelmean.comparison.inputs.sources import sources_of
from kernelmean.comparison.inputs.study import Study
from kernelmean.inference.homogeneity.conditional.procedure import ConditionalTest
from kernelmean.inference.homogeneity.options import Options
from kernelmean.io.contents import Wanted


def split(second, values, **arguments):
    """Two samples, and each argument as an array for each."""
    both = {name: (own[~second], own[second]) for name, own in arguments.items()}
    return values[~second], values[second], both


def confounded(rng, covariates=1, shift=0.0, rows=1000, odds=0.0, bad=0.0, spread=1.0):
    """Two columns and the sample all depend on the covariates. Bad rows cluster in them."""
    z = rng.normal(size=(rows, covariates))
    s = z.sum(axis=1) / np.sqrt(covariates)
    second = rng.random(rows) < expit(s + odds)
    noise = 0.5 * np.where(second, spread, 1) * rng.normal(size=rows)
    u = s + np.sin(2 * z[:, 0]) + noise + shift * second
    v = (1 + 0.5 * np.tanh(s)) * rng.normal(size=rows)
    spoiled = rng.choice(np.flatnonzero(second), int(bad * second.sum()), replace=False)
    z[spoiled] = rng.choice([-1.5, -0.5, 0, 1]) + 0.1 * rng.normal(size=z[spoiled].shape)
    u[spoiled] = rng.choice([-1, 1]) * 20 + rng.normal(size=len(spoiled))
    return split(second, np.column_stack([u, v]), adjust=z)


def interacting(rng, rows=2000):
    """Products of a skewed covariate, a normal one and a flag decide the column and sample."""
    z = np.column_stack([rng.lognormal(size=rows), rng.normal(size=rows), rng.random(rows) < 0.3])
    s = np.log1p(z[:, 0]) * z[:, 1] + z[:, 1] * z[:, 2]
    return split(rng.random(rows) < expit(s - 1), s + rng.normal(size=rows), adjust=z)


def indexed(rng, covariates=10, rows=2000, link=expit):
    """One sum of many covariates nearly decides the column, and strongly predicts the sample."""
    z = rng.normal(size=(rows, covariates))
    s = z.sum(axis=1) / np.sqrt(covariates)
    return split(rng.random(rows) < link(2 * s), s + 0.3 * rng.normal(size=rows), adjust=z)


def coded(rng, sites=40, rows=600):
    """The covariate is an integer code for a site, which has an effect of its own."""
    site = rng.integers(0, sites, rows)
    level = rng.normal(size=sites)[site]
    return split(rng.random(rows) < expit(level), level + rng.normal(size=rows), adjust=site)


def stratified(rng, strata=5, rows=400, shift=0.0, opposite=False, bad=0.0):
    """The strata have their own means, spreads and shares of the second sample."""
    stratum = np.arange(rows) % strata
    second = rng.random(rows) < rng.uniform(0.1, 0.6, strata)[stratum]
    values = rng.normal(size=(rows, 3)) * rng.uniform(0.5, 1.5, strata)[stratum, None]
    values[:, 0] += shift * second * (1 - 2 * (stratum % 2) * opposite)
    values += 3 * rng.normal(size=(strata, 3))[stratum]
    values[np.flatnonzero(second)[np.argsort(stratum[second])[: int(bad * second.sum())]]] = 50
    return split(second, values, strata=stratum)


def surveyed(rng, sizes=(300, 300), shift=0.0, bad=0.0, tilt=0.7):
    """The first sample is drawn with a bias, which its weights undo. Bad rows have the heaviest."""
    x, y = (rng.normal(size=(size, 2)) for size in sizes)
    x[:, 0] += tilt
    y[:, 0] += shift
    weights = np.exp(-tilt * x[:, 0]), rng.lognormal(0, 0.5, len(y))
    y[np.argsort(-weights[1])[: int(bad * len(y))]] = 50
    return x, y, {"weights": weights}


def grouped(rng, role, groups=(12, 30), shift=0.0):
    """Groups of about ten rows, with a level of their own and a covariate or weight for each."""
    group = np.repeat(np.arange(sum(groups)), rng.integers(3, 18, sum(groups)))
    second = group >= groups[0]
    z = rng.normal(size=sum(groups))[group] + second
    values = rng.normal(size=(sum(groups), 2))[group] + rng.normal(size=(len(group), 2))
    values[:, 0] += shift * second
    own = {"adjust": z, "strata": group % 3, "weights": rng.lognormal(0, 0.5, sum(groups))[group]}
    values += 0 if role == "weights" else own[role][:, None]
    return split(second, values, groups=group, **{role: own[role]})


def mimicking(rng, draw, share=0.03):
    """In each sample, bad rows take the most extreme good values, on opposite sides."""
    x, y, arguments = draw(rng)
    ends = np.quantile(np.append(x[:, 0], y[:, 0]), [0, 1])
    for own, end in zip((x, y), ends, strict=True):
        own[rng.choice(len(own), int(share * len(own)), replace=False), 0] = end
    return x, y, arguments


# Each problem has the share of bad rows that is allowed, and the target for its ordinary test.
PROBLEMS = {
    "adjust 1: null": (confounded, 0.01, "level"),
    "adjust 1: shift 0.15": (partial(confounded, shift=0.15), 0.01, "0.90"),
    "adjust 5: null": (partial(confounded, covariates=5), 0.01, "level"),
    "adjust 5: shift 0.15": (partial(confounded, covariates=5, shift=0.15), 0.01, "0.85"),
    "adjust 1: spread 1.25": (partial(confounded, spread=1.25), 0.01, ""),
    "adjust 1: null, 60 rows": (partial(confounded, rows=60), 0.01, "level"),
    "adjust 5: null, 150 rows": (partial(confounded, covariates=5, rows=150), 0.01, "level"),
    "adjust 5: null, 1 to 15": (partial(confounded, covariates=5, odds=-3), 0.01, "level"),
    "adjust 5: null, 10,000 rows": (partial(confounded, covariates=5, rows=10_000), 0.01, "level"),
    "adjust 3: null, interactions": (interacting, 0.01, "level"),
    "adjust 10: null, logistic": (indexed, 0.01, "level"),
    "adjust 10: null, probit": (partial(indexed, link=ndtr), 0.01, "level"),
    "adjust 1: null, coded sites": (coded, 0.01, "level"),
    "adjust 1: 5% bad": (partial(confounded, bad=0.05), 0.05, "robust 0.10"),
    "adjust 5: 5% bad": (partial(confounded, covariates=5, bad=0.05), 0.05, "robust 0.10"),
    "adjust 1: 5% bad, 10,000 rows": (partial(confounded, bad=0.05, rows=10_000), 0.05, ""),
    "adjust 1: 5% bad in b alone": (partial(confounded, bad=0.05, rows=4000), (0, 0.05), ""),
    "adjust 1: 5% bad, shift 0.6": (partial(confounded, bad=0.05, shift=0.6), 0.05, ""),
    "adjust: null, groups": (partial(grouped, role="adjust"), 0.01, "level"),
    "strata 5: null": (stratified, 0.01, "level"),
    "strata 100: null": (partial(stratified, strata=100), 0.01, "level"),
    "strata 50: null, 12,000 rows": (partial(stratified, strata=50, rows=12_000), 0.01, "level"),
    "strata 5: shift 0.5": (partial(stratified, shift=0.5), 0.01, ""),
    "strata 100: shift 0.7": (partial(stratified, strata=100, shift=0.7), 0.01, ""),
    "strata 4: opposite 0.7": (partial(stratified, strata=4, shift=0.7, opposite=True), 0.01, ""),
    "strata 5: 5% bad": (partial(stratified, bad=0.05, rows=4000), 0.05, "robust level"),
    "strata: null, groups": (partial(grouped, role="strata"), 0.01, "level"),
    "weights: null": (surveyed, 0.01, "level"),
    "weights: null, 30 and 30": (partial(surveyed, sizes=(30, 30)), 0.01, "level"),
    "weights: null, 50 and 2,000": (partial(surveyed, sizes=(50, 2000)), 0.01, "level"),
    "weights: null, steep": (partial(surveyed, sizes=(1000, 1000), tilt=1.2), 0.01, "level"),
    "weights: null, steep, 200": (partial(surveyed, sizes=(200, 1000), tilt=1.0), 0.01, "level"),
    "weights: shift 0.4": (partial(surveyed, shift=0.4), 0.01, ""),
    "weights: 5% bad": (partial(surveyed, sizes=(2000, 2000), bad=0.05), 0.05, "robust level"),
    "adjust: 3% mimic a shift": (partial(mimicking, draw=confounded), 0.03, "robust level"),
    "strata: 3% mimic a shift": (partial(mimicking, draw=stratified), 0.03, "robust level"),
    "weights: 3% mimic a shift": (partial(mimicking, draw=surveyed), 0.03, "robust level"),
    "weights: null, groups": (partial(grouped, role="weights"), 0.01, "level"),
}


def ours(x, y, arguments, contamination, rng):
    shares = np.broadcast_to(contamination, 2)
    roles = Roles(**{name: own for name, own in arguments.items() if name != "groups"})
    groups = arguments.get("groups")
    study = Study.of(*sources_of(x, y, Wanted()), None, shares, rng, roles=roles, groups=groups)
    options = Options(alpha=0.05, n_resamples=999, contamination=tuple(shares), rng=rng)
    test = ConditionalTest(study.family, study.design, options, study.conditions.covariates)
    return test.ordinary().reject, test.robust().reject


def kci(x, y, arguments, contamination, rng):
    from causallearn.utils.KCI.KCI import KCI_CInd

    labels = np.repeat([0.0, 1.0], [len(x), len(y)])[:, None]
    z = np.concatenate(arguments["adjust"])
    return (KCI_CInd().compute_pvalue(labels, np.concatenate([x, y]), z)[0] <= 0.05,)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--runs", type=int, default=400)
    arguments.add_argument("--only", default="", help="a regular expression for the problems")
    arguments.add_argument("--kci", action="store_true", help="run KCI in place of our tests")
    options = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name, (draw, contamination, target) in PROBLEMS.items():
        if not re.search(options.only, name):
            continue
        rngs, start = map(np.random.default_rng, range(options.runs)), time.process_time()
        test = kci if options.kci else ours
        rates = np.mean([test(*draw(rng), contamination, rng) for rng in rngs], axis=0)
        seconds = (time.process_time() - start) / options.runs
        print(
            f"{name:32}",
            *(f"{rate:.3f}" for rate in rates),
            f"{seconds:6.2f} s",
            target,
            flush=True,
        )


if __name__ == "__main__":
    main()
