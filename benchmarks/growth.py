"""Time and peak memory at a size and at ten times that size, each in a new process.

The last table gives processor seconds on one thread. `--only` limits the run to some of its rows.
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import harness
import numpy as np

import kernelmean as km

WIDTH, SHIFT = 20, 0.015


def tables(rows):
    x, y = np.random.default_rng(0).standard_normal((2, rows, WIDTH))
    y[:, 0] += SHIFT
    return x, y


def write_tables(folder, rows):
    import polars as pl

    for name, values in zip("ab", tables(rows), strict=True):
        table = pl.DataFrame(values)
        table.write_parquet(folder / f"{name}{rows}.parquet")
        table.write_csv(folder / f"{name}{rows}.csv")
    letters = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), (rows, 100))
    records = (b">%d\n%s\n" % (i, read.tobytes()) for i, read in enumerate(letters))
    (folder / f"a{rows}.fasta").write_bytes(b"".join(records))


def timed(function, *arguments):
    start = time.perf_counter()
    value = function(*arguments)
    return time.perf_counter() - start, value


def verdict(result):
    return f"{result['verdict']}, p = {result['pvalue']:.3g}"


def compare_arrays(folder, rows):
    km.compare(*tables(5000), rng=0)
    return timed(lambda x, y: verdict(km.compare(x, y, rng=0).to_dict()), *tables(rows))


def compare_files(folder, rows, extension):
    """The whole command, start-up included. Its memory is that of this process."""
    import contextlib
    import io

    from kernelmean.cli.app import app

    words = ["compare", *(str(folder / f"{name}{rows}.{extension}") for name in "ab"), "--json"]
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        seconds, _ = timed(lambda: app(words, standalone_mode=False))
    return seconds, verdict(json.loads(out.getvalue()))


def read(folder, rows, extension):
    from kernelmean.io.tables.reader import read_tables

    path = folder / f"a{rows}.{extension}"
    seconds, _ = timed(km.read, path) if extension == "fasta" else timed(read_tables, [path])
    return seconds, f"{path.stat().st_size / 1e6:,.0f} MB"


def propagate(folder, nodes):
    from speed_propagation import planted_problem

    warnings.simplefilter("ignore", km.KernelMeanWarning)
    km.propagate(*planted_problem(5000)[:2], rng=0)
    graph, labels, _ = planted_problem(nodes)
    return timed(lambda: km.propagate(graph, labels, rng=0))[0], ""


def measured(folder, rows):
    jobs = [("compare, arrays", compare_arrays, rows)]
    jobs += [(f"compare, {kind}", compare_files, rows, kind) for kind in ("parquet", "csv")]
    jobs += [(f"reading {kind}", read, rows, kind) for kind in ("parquet", "csv", "fasta")]
    jobs += [("propagate at its defaults", propagate, rows // 5)]
    for name, function, size, *more in jobs:
        runs = (harness.peak_memory(function, folder, n, *more) for n in (size, 10 * size))
        (small_memory, (small, _)), (large_memory, (large, note)) = runs
        yield name, *growth(size, (small_memory, small), (large_memory, large)), note


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def compare_many(samples=5, rows=2000):
    data = dict(enumerate(normal(samples, rows, WIDTH)))
    return lambda: km.compare_many(data, rng=0)


def learn(batches=30, rows=2000, columns=WIDTH):
    data = list(normal(batches, rows, columns))
    return lambda: km.Monitor.learn(data)


def check(batches=30, rows=2000, columns=WIDTH):
    """Open a saved monitor and check one batch, as a scheduled job does."""
    *reference, batch = normal(batches + 1, rows, columns)
    folder = tempfile.TemporaryDirectory()
    km.Monitor.learn(reference).save(Path(folder.name, "monitor.km"))
    return lambda: km.Monitor.load(Path(folder.name, "monitor.km")).check(batch)


def change_points(rows=20_000, columns=WIDTH):
    data = normal(rows, columns)
    data[rows // 2 :, 0] += 1
    return lambda: km.change_points(data, rng=0)


# The job, the argument that grows, and its usual value. Each function above prepares one call.
ONE_THREAD = [
    (compare_many, "rows", 2000),
    (compare_many, "samples", 5),
    (learn, "rows", 5000),
    (learn, "batches", 30),
    (learn, "columns", 20),
    (check, "rows", 5000),
    (check, "batches", 30),
    (check, "columns", 20),
    (change_points, "rows", 20_000),
    (change_points, "columns", 20),
]


def on_one_thread(job, sizes):
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    with km.config(threads=1):
        job(rows=500)()  # loads the compiled code
        return harness.cpu_time(job(**sizes))[0]


def measured_on_one_thread(only):
    for job, what, size in ONE_THREAD:
        if (only or "") in (name := f"{job.__name__}, {what}"):
            runs = (harness.peak_memory(on_one_thread, job, {what: n}) for n in (size, 10 * size))
            yield name, *growth(size, *runs)


def growth(size, small, large):
    """The cells of a row, given the peak memory and the seconds at each size."""
    return (
        f"{size:,} → {10 * size:,}",
        f"{small[1]:.2f} → {large[1]:.2f}",
        f"{large[1] / small[1]:.1f}×",
        f"{small[0]:,.0f} → {large[0]:,.0f}",
    )


def start_up(folder):
    """Whole commands, with an empty cache of compiled code and then with a full one."""
    import os

    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    compare = ["compare", str(folder / "a2000.csv"), str(folder / "b2000.csv")]
    commands = {"--help": ["--help"], "compare, first run": compare, "compare, later runs": compare}
    for name, words in commands.items():
        start = time.perf_counter()
        command = [sys.executable, "-m", "kernelmean", *words]
        subprocess.run(command, env=environment, check=True, capture_output=True)
        yield name, f"{time.perf_counter() - start:.2f}"


def print_whole_jobs(rows):
    with tempfile.TemporaryDirectory() as name:
        for size in (2000, rows, 10 * rows):
            write_tables(Path(name), size)
        harness.print_table(("Command (2,000 rows a side)", "Seconds"), start_up(Path(name)))
        header = "Work", "Size", "Seconds", "Growth", "Peak MB", "At the larger size"
        harness.print_table(header, measured(Path(name), rows))


if __name__ == "__main__":
    parser = harness.parser(__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="the smaller size, a side")
    parser.add_argument("--only", help="text in the names of the rows to run, such as learn")
    arguments = parser.parse_args()
    print(harness.machine(), end="\n\n")
    if arguments.only is None:
        print_whole_jobs(arguments.rows)
    header = "Work, and what grows", "Size", "Processor seconds", "Growth", "Peak MB"
    harness.print_table(header, measured_on_one_thread(arguments.only))
