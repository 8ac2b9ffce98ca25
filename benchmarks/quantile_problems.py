"""Regression problems for `quantiles.py`. Each is a dataframe or an array, and an output."""

import numpy as np
import pandas as pd
from sklearn import datasets


def _task(table, output, rows=None, without=()):
    table = table.dropna(subset=output).drop(columns=list(without))
    table = table.sample(rows, random_state=0) if rows else table
    return table.drop(columns=output), table[output].to_numpy(float)


def _days(table, column):
    """The table with a date replaced by a count of days, because dates are left out by default."""
    dates = pd.to_datetime(table.pop(column))
    return table.assign(day=(dates - dates.min()).dt.days)


def tables(data):
    """The real tables on which the method was developed, and those kept for a final check."""
    folder = data / "tables"
    red, white = (pd.read_csv(folder / f"winequality-{c}.csv", sep=";") for c in ("red", "white"))
    hotel = _days(pd.read_csv(folder / "hotel_rates.csv.gz"), "arrival_date")
    flights = _days(pd.read_parquet(folder / "flights.parquet"), "date")
    spam = np.loadtxt(folder / "spambase.data", delimiter=",")
    genes = pd.read_csv(folder / "tissue_genes.csv.gz").select_dtypes("number")
    cancer, wine = datasets.load_breast_cancer().data, datasets.load_wine().data
    books = pd.read_csv(data / "crowd" / "goodbooks" / "books.csv")
    books = books[["year", "language_code", "ratings_1", "ratings_2", "ratings_3", "ratings_5"]]
    development = {
        "concrete": _task(pd.read_csv(folder / "concrete.csv"), "compressive_strength"),
        "diabetes": datasets.load_diabetes(return_X_y=True, scaled=False),
        "penguins, mass": _task(pd.read_csv(folder / "penguins.csv"), "body_mass_g"),
        "Davis, weight": _task(pd.read_csv(folder / "Davis.csv"), "weight", without=["rownames"]),
        "red wine, quality": _task(red, "quality"),
        "red wine, sulphates": _task(red, "sulphates"),
        "hotel, price": _task(hotel, "avg_price_per_room", 2000),
        "flights, arrival delay": _task(flights, "arr_delay", 2000),
        "lalonde, earnings": _task(pd.read_csv(folder / "lalonde.csv.gz"), "re78", 2000),
        "genes, LHPP": _task(genes, "LHPP"),
    }
    final = {
        "white wine, quality": _task(white, "quality"),
        "white wine, alcohol": _task(white, "alcohol"),
        "breast cancer, worst area": (cancer[:, :20], cancer[:, 23]),
        "wine, proline": (wine[:, :-1], wine[:, -1]),
        "iris, sepal length": _task(datasets.load_iris(as_frame=True).frame, "sepal length (cm)"),
        "anorexia, weight": _task(pd.read_csv(folder / "anorexia.csv"), "Postwt"),
        "spam, capitals": (np.delete(spam, [54, 55, 56], axis=1), spam[:, 56]),
        "books, five stars": _task(books, "ratings_5"),
        "hotel, lead time": _task(hotel, "lead_time"),
        "flights, air time": _task(flights, "air_time", 30_000),
    }
    return development, final


def _friedman(rng, rows):
    x = rng.random((rows, 15))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]
    return x * np.logspace(-3, 4, 15), y + rng.normal(size=rows)


def _simple(output):
    def draw(rng, rows):
        x = rng.uniform(-2, 2, (rows, 4))
        return x * [1, 0.1, 100, 1], output(rng, x[:, 0], x[:, 1], rng.normal(size=rows)).astype(
            float
        )

    return draw


def _groups(rng, rows):
    group = rng.integers(2, size=rows)
    return pd.DataFrame({"group": np.array(["a", "b"])[group]}), 3 * group + rng.normal(size=rows)


_sine = _simple(lambda rng, a, b, e: np.sin(2 * a) + b + 0.5 * e)

# Each simulation has a function of (rng, rows), its training rows, and the copies of each row.
SIMULATIONS = {
    "unscaled and irrelevant columns": (_friedman, 500, 1),
    "noise set by another column": (
        _simple(lambda rng, a, b, e: 2 * a + 0.3 * np.exp(b) * e),
        500,
        1,
    ),
    "Cauchy noise": (
        _simple(lambda rng, a, b, e: 2 * a + b + 0.3 * rng.standard_cauchy(len(a))),
        500,
        1,
    ),
    "2% of the outputs times 100": (
        _simple(lambda rng, a, b, e: (9 + a + b + 0.2 * e) * 100 ** (rng.random(len(a)) < 0.02)),
        500,
        1,
    ),
    "log-normal output": (_simple(lambda rng, a, b, e: np.exp(a + b + 0.5 * e)), 500, 1),
    "y = ±x + noise": (
        _simple(lambda rng, a, b, e: rng.choice([-1, 1], len(a)) * a + 0.1 * e),
        500,
        1,
    ),
    "two modes with changing weights": (
        _simple(lambda rng, a, b, e: 4 * (rng.logistic(size=len(a)) < 2 * a) + 0.2 * e),
        500,
        1,
    ),
    "Poisson counts": (_simple(lambda rng, a, b, e: rng.poisson(np.exp(a))), 500, 1),
    "one category of two levels": (_groups, 1000, 1),
    "50 rows": (_sine, 50, 1),
    "every row three times": (_sine, 200, 3),
}
