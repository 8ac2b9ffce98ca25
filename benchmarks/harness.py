"""What the benchmark scripts share: arguments, timing, peak memory and tables."""

import argparse
import multiprocessing
import platform
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Row:
    """Our time beside a peer's. `target` is the least ratio of theirs to ours that is wanted."""

    work: str
    peer: str
    ours: float
    theirs: float
    target: float
    note: str = ""


def parser(description):
    """An argument parser with --data and --out."""
    arguments = argparse.ArgumentParser(description=description)
    data = ROOT.parent / "shared" / "data"
    arguments.add_argument("--data", type=Path, default=data, help="the public data sets")
    arguments.add_argument("--out", type=Path, default=ROOT / "build", help="where plots go")
    return arguments


def best_time(function, repeats=3, *, warm_up=None):
    """The least of `repeats` timings after a warm-up, and the function's value.

    A slow peer may be warmed up on a smaller input, given as `warm_up`. Work that takes over
    20 seconds is timed once.
    """
    (warm_up or function)()
    times = []
    for _ in range(repeats):
        time.sleep(0.2)  # lets the threads of the previous BLAS call stop spinning
        start = time.perf_counter()
        value = function()
        times.append(time.perf_counter() - start)
        if times[-1] > 20:
            break
    return min(times), value


def cpu_time(function, *arguments, **options):
    """The processor seconds that one call takes, and its result."""
    start = time.process_time()
    value = function(*arguments, **options)
    return time.process_time() - start, value


def peak_memory(function, *arguments):
    """The peak resident megabytes of a new process that calls a top-level function; its value."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, function, arguments).result()


def _measured(function, arguments):
    value = function(*arguments)
    return peak_megabytes(), value


def peak_megabytes():
    """The peak resident memory of this process. getrusage would include that of its parent."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def print_table(header, rows):
    """Print a Markdown table, each row as soon as it is ready."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def machine():
    """The processor, and the BLAS kernel in use."""
    import numpy  # noqa: F401 (loads BLAS)
    from threadpoolctl import threadpool_info

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    cpu = next((x.split(":")[1].strip() for x in lines if "model name" in x), platform.machine())
    blas = next(library for library in threadpool_info() if library["user_api"] == "blas")
    kernel = f"{blas['internal_api']} {blas['version']} ({blas.get('architecture')} kernel)"
    return f"{cpu}, {multiprocessing.cpu_count()} cores; {kernel}"
