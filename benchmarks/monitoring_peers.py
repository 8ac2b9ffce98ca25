"""Other drift detectors on the flights of monitoring.py, each at its defaults.

The peers hold pandas back, so give them an environment of their own, without kernelmean:
pip install evidently nannyml statsmodels "pandas<3" polars pyarrow
"""

import os
import time
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
from harness import parser, print_table
from scipy import stats
from streams import flights, rates


def ranked(scores):
    """The answer that `rates` wants, from scores for which more than 1 means drift."""
    unusual = [name for name, score in scores.items() if score > 1]
    return bool(unusual), sorted(scores, key=scores.get, reverse=True), unusual


def two_sample_tests(reference, stream):
    """Kolmogorov–Smirnov and χ² tests against the pooled days, with Bonferroni's correction."""

    def pvalue(a, b):
        if a.name in stream.numbers:
            return stats.ks_2samp(a.dropna(), b.dropna(), method="asymp").pvalue
        counts = pd.concat([a.value_counts(), b.value_counts()], axis=1).fillna(0)
        return stats.chi2_contingency(counts).pvalue

    def judge(batch):
        least = 0.05 / batch.shape[1]
        return ranked({n: least / (pvalue(reference[n], batch[n]) + 1e-300) for n in batch})

    return judge


def evidently(reference, stream):
    from evidently import Report
    from evidently.presets import DataDriftPreset

    def judge(batch):
        metrics = Report([DataDriftPreset()]).run(batch, reference).dict()["metrics"]
        columns = [(own["config"], own["value"]) for own in metrics if "column" in own["config"]]
        # With over 1,000 reference rows, each value is a distance and not a p-value.
        return ranked({config["column"]: value / config["threshold"] for config, value in columns})

    return judge


def nannyml(reference, stream):
    import nannyml as nml

    days = np.repeat(np.arange(len(stream.reference)), [len(own) for own in stream.reference])
    start = pd.Timestamp("2013-01-01")
    calculator = nml.UnivariateDriftCalculator(
        column_names=list(reference),
        treat_as_categorical=list(stream.categories),
        timestamp_column_name="day",
        chunk_period="D",
    ).fit(reference.assign(day=start + pd.to_timedelta(days, unit="D")))

    def judge(batch):
        result = calculator.calculate(batch.assign(day=start + pd.Timedelta(days=400)))
        last = result.to_df().iloc[-1]
        figures = {name: last[name]["jensen_shannon"] for name in reference}
        return ranked(
            {name: own["value"] / own["upper_threshold"] for name, own in figures.items()}
        )

    return judge


def measured(stream):
    reference = pd.concat([own.to_pandas() for own in stream.reference], ignore_index=True)
    for peer in two_sample_tests, evidently, nannyml:
        if peer is two_sample_tests or find_spec(peer.__name__):
            judge, start = peer(reference, stream), time.perf_counter()
            alarms, caught = rates(stream, lambda batch, judge=judge: judge(batch.to_pandas()))
            each = 1000 * (time.perf_counter() - start) / (len(alarms) + len(caught))
            yield (
                peer.__name__,
                f"{np.mean(alarms):.2f}",
                f"{np.mean(caught):.2f}",
                f"{each:.0f} ms",
            )


if __name__ == "__main__":
    os.environ |= {"NML_DISABLE_USAGE_LOGGING": "1", "DO_NOT_TRACK": "1"}  # no usage reports
    warnings.simplefilter("ignore")
    rows = measured(flights(parser(__doc__).parse_args().data))
    print_table(["Detector", "Alarms", "Faults caught", "A check"], rows)
