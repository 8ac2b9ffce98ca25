"""Accuracy of marginal transfer, KernelBayes, abc and KernelCCA. Times are CPU seconds."""

import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np
from harness import cpu_time, machine, parser, print_table
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.svm import SVC

import kernelmean as km


def means(rows, digits=3):
    return [f"{value:.{digits}f}" for value in np.mean(rows, axis=0)]


def ellipse(rng, size=50):
    """Uniform points in an ellipse turned by up to 135°, and their side of its long axis."""
    radii, angles = np.sqrt(rng.random(size)), rng.uniform(0, 2 * np.pi, size)
    points = 2 * radii * np.cos(angles) + 0.5j * radii * np.sin(angles)
    turned = points * np.exp(1j * rng.uniform(0, 0.75 * np.pi))
    return np.column_stack([turned.real, turned.imag]), points.imag > 0


def transfer(runs):
    def run(seed):
        rng = np.random.default_rng(seed)
        x, y = map(np.concatenate, zip(*(ellipse(rng) for _ in range(40)), strict=True))
        tasks, new = np.repeat(np.arange(40), 50), [ellipse(rng) for _ in range(50)]
        seconds, ours = cpu_time(km.MarginalTransferClassifier().fit, x, y, groups=tasks)
        models = ours, km.MarginalTransferClassifier().fit(x, y), SVC().fit(x, y)
        return *(np.mean([model.score(*task) for task in new]) for model in models), seconds

    header = "Ellipses", "Accuracy", "Without groups", "Pooled SVC", "Fit, s"
    print_table(header, [["40 tasks of 50", *means([run(seed) for seed in range(runs)])]])


def against_normal(posterior, mean, deviation):
    """The RMSE of the means, and the ratios of the deviations and 90% intervals to the truth."""
    found = posterior.mean().reshape(mean.shape)
    spread = np.sqrt(posterior.expect(posterior.support**2).reshape(mean.shape) - found**2)
    widths = np.diff(posterior.interval(0.9), axis=1) / (2 * stats.norm.ppf(0.95))
    error = np.sqrt(np.mean((found - mean) ** 2))
    return error, spread.mean() / deviation, widths.mean() / deviation


def bayes(runs):
    def run(seed, width, noise, centre, scale):
        rng = np.random.default_rng(seed)
        theta, errors, draws = rng.normal(size=(3, 1000, width))
        seconds, model = cpu_time(km.KernelBayes().fit, theta, theta + noise * errors)
        observed = rng.normal(centre, np.hypot(scale, noise), (100, width))
        posterior = model.posterior(observed, None if scale == 1 else centre + scale * draws)
        variance = 1 / (scale**-2 + noise**-2)
        mean = variance * (centre / scale**2 + observed / noise**2)
        return *against_normal(posterior, mean, np.sqrt(variance)), seconds

    cases = [(1, 0.5, 0.7, 0.5), (1, 0.5, 0, 1), (1, 0.1, 0, 1), (1, 0.5, 0.7, 0.1)]
    cases += [(2, 0.5, 0.7, 0.5), (2, 0.2, 0, 1), (4, 0.7, 0.3, 0.7)]
    header = "Parameters", "Noise", "Prior mean", "Prior deviation", "RMSE of the mean"
    print_table(
        (*header, "Deviation / exact", "Interval / exact", "Fit, s"),
        ([*case, *means([run(seed, *case) for seed in range(runs)])] for case in cases),
    )


def abc(runs):
    def normal(parameter, rng):
        return rng.normal(*parameter, 300)

    def run(seed, bad, robust):
        rng, truth = np.random.default_rng(seed), np.array([1.0, 2.0])
        observed, draws = normal(truth, rng), rng.uniform([-5, 0.2], [5, 5], (1000, 2))
        observed[:bad] = 100
        seconds, posterior = cpu_time(km.abc, observed, normal, draws, robust=robust, rng=rng)
        return *np.abs(posterior.mean()[0] - truth), seconds

    def row(bad, robust):
        found = [run(seed, bad, robust) for seed in range(runs)]
        return bad, robust, *means(found), f"{np.max(np.array(found)[:, :2]):.3f}"

    header = "Values at 100", "Robust", "Error of the mean", "Of the deviation", "s", "Worst error"
    print_table(header, (row(bad, robust) for bad in (0, 30) for robust in (False, True)))

    def conjugate(seed, size, draws):
        rng = np.random.default_rng(seed)
        observed, prior = rng.normal(0.5, 1, size), rng.normal(size=draws)
        posterior = km.abc(observed, lambda mean, rng: rng.normal(mean, 1, size), prior, rng=rng)
        mean = np.array([[observed.sum() / (size + 1)]])
        return against_normal(posterior, mean, (size + 1) ** -0.5)

    print_table(
        ("Values", "Draws", "Error of the mean", "Deviation / exact", "Interval / exact"),
        (
            [*case, *means([conjugate(seed, *case) for seed in range(runs)])]
            for case in [(30, 1000), (300, 1000)]
        ),
    )


def views(rng, shape, size):
    """Two views that share one hidden variable, each with two more columns of noise."""
    hidden, x, y = rng.uniform(-2, 2, size), *rng.normal(size=(2, size, 3))
    shapes = {"linear": hidden, "square": hidden**2, "wave": 1.5 * np.cos(2 * hidden)}
    x[:, 0], y[:, 0] = hidden + 0.1 * x[:, 0], shapes.get(shape, 0) + 0.3 * y[:, 0]
    return x, y


def peer_cca(x, y, **options):
    """cca-zoo's Gaussian kernel CCA at the median bandwidths."""
    from cca_zoo.nonparametric import KCCA

    gammas = [0.5 / np.median(pdist(view)) ** 2 for view in (x, y)]
    model = KCCA(kernel="rbf", gamma=gammas, **options).fit([x, y])
    return lambda *new: model.transform(list(new))


def cca(runs):
    methods = {
        "Plain": lambda x, y: km.KernelCCA(1).fit(x, y).transform,
        "Robust": lambda x, y: km.KernelCCA(1, robust=True).fit(x, y).transform,
    }
    if find_spec("cca_zoo"):
        methods |= {"cca-zoo": peer_cca, "shrinkage 0.001": partial(peer_cca, shrinkage=0.001)}

    def run(seed, shape, distance):
        rng = np.random.default_rng(seed)
        (x, y), new = views(rng, shape, 400), views(rng, shape, 2000)
        if distance:
            x[:20], y[:20] = rng.normal(distance, 1, (2, 20, 3))
        seconds, transforms = zip(*(cpu_time(fit, x, y) for fit in methods.values()), strict=True)
        scores = [transform(*((x, y) if shape == "none" else new)) for transform in transforms]
        return *(np.corrcoef(u[:, 0], v[:, 0])[0, 1] for u, v in scores), *seconds

    cases = [(shape, far) for shape in ("linear", "square", "wave") for far in (0, 5, 100)]
    print("Correlation on new, clean rows. With no relation, it is on the 400 training rows.\n")
    print_table(
        ("Relation", "5% shared outliers at", *methods, *(f"{name}, s" for name in methods)),
        (
            [*case, *means([run(s, *case) for s in range(runs)], 2)]
            for case in [*cases, ("none", 0)]
        ),
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (transfer, bayes, abc, cca)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    arguments.add_argument("--runs", type=int, default=5)
    options = arguments.parse_args()
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    print(machine(), end="\n\n")
    for name in options.only:
        parts[name](options.runs)
