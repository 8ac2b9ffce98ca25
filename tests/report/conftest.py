import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from tests.report.pages import AWKWARD, compared


@pytest.fixture(scope="session")
def compare():
    """`km.compare` with a seed, and its warnings left in the notes."""
    return compared


@pytest.fixture(scope="session")
def orders():
    """A number, a category and a date change; one price is wild; weight stays."""
    rng = np.random.default_rng(0)

    def table(shift):
        days = (rng.integers(0, 300, 200) + 200 * shift).astype("timedelta64[D]")
        return pd.DataFrame(
            {
                "price": np.where(
                    rng.random(200) < 0.3 * shift, np.nan, rng.normal(20 + shift, 1, 200)
                ),
                "region": rng.choice(["north", "south"], 200, p=[0.8 - shift / 2, 0.2 + shift / 2]),
                "day": np.datetime64("2024-01-01") + days,
                "weight": rng.normal(size=200),
            }
        )

    x, y = table(0), table(1)
    x.loc[6, "price"] = 999
    return compared(x, y, columns=list(x))


@pytest.fixture(scope="session")
def awkward():
    """Every awkward text as the name of a column and of a category."""
    rng = np.random.default_rng(0)
    x, y = (
        pd.DataFrame({name: rng.normal(shift, 1, 150) for name in AWKWARD}).assign(
            kind=rng.choice(AWKWARD[start:], 150)
        )
        for shift, start in ((0, 0), (2, 4))
    )
    x.iloc[0, 0] = 90
    return compared(x, y)


@pytest.fixture(scope="session")
def graph():
    """Twelve groups of ten nodes; 120 and 121 are in none."""
    return km.Hypergraph([range(i, i + 10) for i in range(0, 120, 10)], nodes=range(122))


@pytest.fixture(scope="session")
def classes(graph):
    known = np.arange(0, 120, 2)
    labels = km.Distributions.from_classes([AWKWARD[i // 10 % 3] for i in known], index=known)
    return km.propagate(graph, labels, model="transductive", evaluate=True, rng=0)
