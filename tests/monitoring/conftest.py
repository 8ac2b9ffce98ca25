import pytest

import kernelmean as km
from tests.monitoring.orders import orders


@pytest.fixture(scope="session")
def days():
    return [orders(day) for day in range(24)]


@pytest.fixture(scope="session")
def monitor(days):
    with pytest.warns(km.KernelMeanWarning, match="Only gaps, repeats, lengths"):
        return km.Monitor.learn(days)
