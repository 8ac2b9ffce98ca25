"""The quantiles of `ConditionalEmbedding` beside gradient boosting's, and what each part adds."""

import time
import warnings
from dataclasses import dataclass
from functools import cached_property
from unittest.mock import patch

import harness
import numpy as np
import pandas as pd
import quantile_problems
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import train_test_split

import kernelmean as km
from kernelmean.learning import conditional
from kernelmean.learning.scalar import (
    encoding,
    estimates,
    fitting,
    location_scale,
    mixture,
    regression,
)

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
FIT_REGRESSION = regression.Regression.fit


def without_spreads(solver, y, penalty):
    solver.variances = lambda x, penalty: np.ones(len(x))
    fitted = FIT_REGRESSION(solver, y, penalty)
    fitted.held_out_spreads[:] = 1
    return fitted


def far_off(plain, rows):
    return np.full((len(rows), plain.members.shape[1]), 1e6)


# Each entry replaces one name in the library.
WITHOUT = {
    "everything but the plain embedding": (conditional, "_is_one_number", lambda *_: False),
    "learned length scales": (conditional, "encoding_for", lambda *_: None),
    "the ranks of columns": (encoding, "_ranks", lambda *given: encoding._missing(given[-1])),
    "folds for the length scales": (regression, "_ROWS_PER_SCALE", 0),
    "the regression of sizes": (location_scale, "_LEAST_SIZE", 1e6),
    "predictive spreads": (regression.Regression, "fit", without_spreads),
    "compressed tails": (fitting, "_TAILS", 1e9),
    "refitting without outliers": (location_scale, "_REFITS", 0),
    "merged copies": (fitting, "_MOST_COPIES", 0),
    "choosing neighbours": (estimates, "_NEAR", 1e6),
    "noise in the neighbours' keys": (location_scale, "_JITTER", 0),
    "the neighbours' outputs": (mixture, "PARTS", ("residuals",)),
    "the plain embedding": (estimates.BinnedEmbedding, "held_out", far_off),
}


@dataclass
class Split:
    x: object
    x_test: object
    y: np.ndarray
    y_test: np.ndarray

    def loss(self, quantiles):
        pairs = zip(quantiles, LEVELS, strict=True)
        return np.mean([mean_pinball_loss(self.y_test, q, alpha=level) for q, level in pairs])

    @cached_property
    def boosting(self):
        """The lower loss of scikit-learn's two boosters. The slow one stops at 5,000 rows."""
        both = pd.get_dummies(pd.concat(map(pd.DataFrame, (self.x, self.x_test)))).astype(float)
        x, x_test = np.split(both.fillna(both[: len(self.y)].median()).to_numpy(), [len(self.y)])
        boosters = [(HistGradientBoostingRegressor, "quantile")]
        boosters += [(GradientBoostingRegressor, "alpha")] * (len(x) <= 5000)

        def quantile(booster, name, level):
            model = booster(loss="quantile", random_state=0, **{name: level})
            return model.fit(x, self.y).predict(x_test)

        return min(self.loss([quantile(*booster, q) for q in LEVELS]) for booster in boosters)

    def scores(self):
        """Our loss over boosting's, two coverages, the same with ties shared, and the CPU time."""
        start = time.process_time()
        model = km.ConditionalEmbedding().fit(self.x, self.y)
        seconds = time.process_time() - start
        found, y = model.predict_distribution(self.x_test), self.y_test
        quantiles = found.quantile(LEVELS).T
        closed = [np.mean((quantiles[i] <= y) & (y <= quantiles[-1 - i])) for i in (1, 0)]
        # The randomised probability integral transform is uniform for discrete outputs too.
        gaps, masses = y[:, None] - found.support, found.probabilities()
        ties = np.random.default_rng(0).random(len(y)) * masses.sum(axis=1, where=gaps == 0)
        ranks = masses.sum(axis=1, where=gaps > 0) + ties
        shared = [np.mean(np.abs(ranks - 0.5) <= half) for half in (0.25, 0.45)]
        return self.loss(quantiles) / self.boosting, *closed, *shared, seconds


def splits(tables):
    """Three 70/30 splits of each small table, and one of each large table."""
    return {
        name: [
            Split(*train_test_split(x, y, test_size=0.3, random_state=seed))
            for seed in range(3 if len(y) < 1100 else 1)
        ]
        for name, (x, y) in tables.items()
    }


def simulated(draw, rows, copies, seed):
    rng = np.random.default_rng(seed)
    (x, y), (x_test, y_test) = draw(rng, rows), draw(rng, 1000)
    return Split(x.take(np.repeat(np.arange(rows), copies), 0), x_test, y.repeat(copies), y_test)


def scored(problems):
    return {name: np.mean([s.scores() for s in own], axis=0) for name, own in problems.items()}


def half_width(seed):
    rng = np.random.default_rng(seed)
    x, queries = rng.normal(size=(2, 500))
    model = km.ConditionalEmbedding().fit(x, x + 0.1 * rng.normal(size=500))
    return np.ptp(model.predict_distribution(queries).interval(0.9), axis=1).mean() / 2


def targets(scores, final):
    others = np.array([row for name, row in scores.items() if name != "concrete"])
    means = np.mean(list(scores.values()), axis=0)
    width = np.mean([half_width(seed) for seed in range(10)])
    yield "y = x + 0.1·noise: half-width of the 90% interval", f"{width:.3f}", "0.19"
    yield "concrete: pinball loss ÷ boosting's", f"{scores['concrete'][0]:.2f}", "1.10"
    wins = f"lower on {np.sum(others[:, 0] < 1)} of {len(others)}"
    yield "The same, mean over other tables", f"{others[:, 0].mean():.2f}; {wins}", "0.95"
    yield "The same, final tables only", f"{np.mean([scores[n][0] for n in final]):.2f}", ""
    yield "Coverage at 50% and 90%", f"{means[1]:.2f}; {means[2]:.2f}", "within 0.05"
    yield "The same, with ties shared", f"{means[3]:.2f}; {means[4]:.2f}", "within 0.05"


def beside_modes(problems):
    """The predicted probability of being more than 0.5 from both modes. It is truly 0.012."""
    split = problems["two modes with changing weights"][0]
    found = km.ConditionalEmbedding().fit(split.x, split.y).predict_distribution(split.x_test)
    return (found.probabilities() @ (np.abs(np.abs(found.support - 2) - 2) > 0.5)).mean()


def parts(tables, simulations, full):
    problems = tables | simulations

    def row(name, scores):
        worst = max(scores, key=lambda problem: scores[problem][0] / full[problem][0])
        return (
            name,
            *(f"{np.mean([scores[n][0] for n in own]):.3f}" for own in (tables, simulations)),
            f"{min(own[2] for own in scores.values()):.2f}",
            f"{beside_modes(simulations):.3f}",
            f"{worst}: {full[worst][0]:.2f} to {scores[worst][0]:.2f}" * (name != "nothing"),
        )

    yield row("nothing", {name: full[name] for name in problems})
    for name, replacement in WITHOUT.items():
        with patch.object(*replacement):
            yield row(name, scored(problems))


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", action="store_true", help="also leave out each part in turn")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    development, final = map(splits, quantile_problems.tables(arguments.data))
    simulations = {
        name: [simulated(*problem, seed) for seed in range(3)]
        for name, problem in quantile_problems.SIMULATIONS.items()
    }
    print(harness.machine(), end="\n\n")
    real, problems = scored(development | final), development | final | simulations
    scores = real | scored(simulations)
    harness.print_table(["Problem", "Measured", "Target"], targets(real, final))
    header = ["Problem", "Rows", "Loss ÷ boosting's", "50%", "90%", "50%, ties shared"]
    harness.print_table(
        [*header, "90%, ties shared", "CPU seconds to fit"],
        ((n, len(problems[n][0].y), *(f"{v:.2f}" for v in own)) for n, own in scores.items()),
    )
    if arguments.parts:
        header = ["Without", "Development tables", "Simulations", "Least 90% coverage"]
        harness.print_table(
            [*header, "Mass away from two modes", "Largest loss"],
            parts(development, simulations, scores),
        )


if __name__ == "__main__":
    main()
