"""Time and peak memory at a size and at ten times that size, each in a new process."""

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
    from kernelmean.io.items.sequences import read_fasta
    from kernelmean.io.tables.reader import read_tables

    path = folder / f"a{rows}.{extension}"
    seconds, _ = timed(read_fasta, path) if extension == "fasta" else timed(read_tables, [path])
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
        times = f"{small:.2f} → {large:.2f}", f"{large / small:.1f}×"
        yield (
            name,
            f"{size:,} → {10 * size:,}",
            *times,
            f"{small_memory:,.0f} → {large_memory:,.0f}",
            note,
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


if __name__ == "__main__":
    parser = harness.parser(__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="the smaller size, a side")
    rows = parser.parse_args().rows
    print(harness.machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        for size in (2000, rows, 10 * rows):
            write_tables(Path(name), size)
        harness.print_table(("Command (2,000 rows a side)", "Seconds"), start_up(Path(name)))
        header = "Work", "Size", "Seconds", "Growth", "Peak MB", "At the larger size"
        harness.print_table(header, measured(Path(name), rows))
