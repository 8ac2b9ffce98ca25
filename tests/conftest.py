import gc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

# A full collection walks every imported module, so make collections rare.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    default = Path(__file__).parents[2] / "shared" / "data"
    parser.addoption("--data", type=Path, default=default, help="the folder of public data sets")
    parser.addoption(
        "--require-optional",
        action="store_true",
        help="fail, instead of skipping, the tests that need a package which is not installed",
    )


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return fail_if_a_package_is_missing((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return fail_if_a_package_is_missing((yield), collector.config)


def fail_if_a_package_is_missing(report, config):
    """Under --require-optional, turn the skips of `pytest.importorskip` into failures."""
    missing = report.skipped and "could not import" in str(report.longrepr)
    if missing and config.getoption("--require-optional"):
        report.outcome = "failed"
        report.longrepr = f"--require-optional: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def data(request):
    """The folder of public data sets. Tests that use it skip when it is absent."""
    folder = request.config.getoption("--data")
    if not folder.is_dir():
        pytest.skip(f"no data folder at {folder}; pass --data")
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(0)
