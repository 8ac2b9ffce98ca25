"""Whole comparisons at their defaults, beside an earlier release that has far fewer features.

Run as a script, this times one job on whichever kernelmean Python finds, and prints JSON.
"""

import json
import sys
import tempfile
import time
import warnings

import numpy as np
import release
from harness import Row, best_time, peak_megabytes

PEER = f"release {release.COMMIT}"


def tall(rng, share):
    x, y = rng.standard_normal((2, int(10**6 * share), 20))
    y[:, 0] += 0.015
    return x, y


def wide(rng, share):
    x, y = rng.standard_normal((2, 50, int(20_000 * share)))
    y[:, ::100] += 1.5
    return x, y


def counts(rng, share):
    """Like `wide`, but with the ties and zeros of read counts."""
    means = rng.lognormal(2, 1.5, int(20_000 * share))
    changed = np.where(np.arange(len(means)) % 100, means, 3 * means)
    return [1.0 * rng.negative_binomial(3, 3 / (3 + m), (50, len(m))) for m in (means, changed)]


def series(rng, share):
    x, y = rng.standard_normal((2, int(300 * share), 100, 1)).cumsum(axis=2)
    return list(x), list(1.1 * y)


def vectors(rng, share):
    x, y = rng.standard_normal((2, int(5000 * share), 384))
    return x, y + 0.02


def measure(job):
    import kernelmean as km

    def call(samples):
        start = time.process_time()
        result = km.compare(*samples, rng=0)
        used.append(time.process_time() - start)
        return result.verdict, sum(column.changed for column in result.columns)

    warnings.simplefilter("ignore", km.KernelMeanWarning)
    rng, used = np.random.default_rng(0), []
    small, large = job(rng, 0.1), job(rng, 1)
    seconds, found = best_time(lambda: call(large), warm_up=lambda: call(small))
    return {"wall": seconds, "cpu": min(used[1:]), "memory": peak_megabytes(), "found": found}


def _compared(job, work, target, clock="wall"):
    ours, theirs = (json.loads(release.python(__file__, job.__name__, old=old)) for old in (0, 1))
    notes = [
        f"{own['memory']:,.0f} MB, {own['found'][0]}, {own['found'][1]} columns"
        for own in (ours, theirs)
    ]
    return Row(
        f"compare, {work}", PEER, ours[clock], theirs[clock], target, " against ".join(notes)
    )


def million_rows(data):
    return _compared(tall, "a million rows a side, 20 columns", 3)


def many_columns(data):
    return _compared(wide, "50 rows a side, 20,000 columns", 10)


def many_counts(data):
    return _compared(counts, "50 rows a side, 20,000 columns of counts", 0)


def many_series(data):
    return _compared(series, "300 series of 100 steps a side, processor time", 4, "cpu")


def embeddings(data):
    return _compared(vectors, "5,000 vectors of 384 columns a side", 2)


def _penguins(data, fresh):
    """The best of several whole processes of each version, which take turns."""
    path = (data / "tables" / "penguins.csv").resolve(strict=True)
    times = {False: [], True: []}
    for _ in range(4 if fresh else 10):  # the first writes the bytecode and any compiled code
        for old, own in times.items():
            with tempfile.TemporaryDirectory() as empty:
                cache = {"NUMBA_CACHE_DIR": empty} if fresh else {}
                start = time.perf_counter()
                release.python("-m", "kernelmean", "compare", path, "--by", "sex", old=old, **cache)
                own.append(time.perf_counter() - start)
    return [min(own[1:]) for own in times.values()]


def small_table(data):
    return Row("kernelmean compare on penguins, whole process", PEER, *_penguins(data, False), 2)


def fresh_install(data):
    return Row("the same, with no compiled code yet", PEER, *_penguins(data, True), 2)


ROWS = [
    small_table,
    fresh_install,
    million_rows,
    many_columns,
    many_counts,
    many_series,
    embeddings,
]

if __name__ == "__main__":
    print(json.dumps(measure(globals()[sys.argv[1]])))
