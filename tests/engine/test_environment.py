"""Threads, forks, interrupts, memory, and installs that are bare or cannot be written to."""

import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

import kernelmean as km

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and /proc")


def script(code):
    return [sys.executable, "-c", "import kernelmean as km, numpy as np\n" + textwrap.dedent(code)]


def output_of(code):
    done = subprocess.run(script(code), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_threads_do_not_change_the_answer(rng):
    x, y = rng.normal(size=(2, 2000, 3))

    def run(threads):
        with km.config(threads=threads):
            return km.mmd(x, y)

    with ThreadPoolExecutor(4) as callers:
        assert len(set(callers.map(run, [1, 2, 3, 5]))) == 1


@linux_only
def test_a_call_after_fork_and_bounded_memory():
    code = """
        import os
        x, y = np.random.default_rng(0).normal(size=(2, 20_000, 10))
        km.mmd(x, y)
        before = km.mmd(x[:900], y[:900])
        if not (child := os.fork()):
            os._exit(km.mmd(x[:900], y[:900]) != before)
        peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
        print(os.waitpid(child, 0)[1], peak)
    """
    status, kilobytes = map(int, output_of(code).split())
    assert status == 0
    assert kilobytes < 500_000


@linux_only
def test_an_interrupt_stops_hours_of_work():
    code = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)

        class Announced(km.kernels.Gaussian):
            def tile(self, a, b):
                print(flush=True)
                return super().tile(a, b)

        km.mmd(*np.zeros((2, 2_000_000)), Announced(1.0))
    """
    with subprocess.Popen(script(code), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=120)[1]
        finally:
            process.kill()


@linux_only
def test_an_interrupt_stops_the_work_on_one_long_item():
    """Each of these calls would spend minutes on its one item."""
    code = """
        import os, signal, threading
        from kernelmean import kernels
        from kernelmean.core import threads

        signal.signal(signal.SIGINT, signal.default_int_handler)
        letters = [*map(chr, range(50, 250))]
        cases = [
            (kernels.Subsequence(50), letters, 500),
            (kernels.Subsequence(9), "acgt", 500_000),
            (kernels.GlobalAlignment(1.0), [[0.0] * 40], 100_000),
            (kernels.LabelledTree(1e-9), None, 150_000),
        ]

        def interrupt_soon(flag):
            if armed and armed.pop():
                threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            return address(flag)

        address, threads.ctypes.addressof = threads.ctypes.addressof, interrupt_soon
        for kernel, part, size in cases:
            item = lambda n: part * n if part else "(a" + " b" * n + ")"
            armed = []
            kernel([item(5)])  # compiles the loop
            armed = [True]
            try:
                kernel([item(size)])
            except KeyboardInterrupt:
                others = set(threading.enumerate()) - {threading.current_thread()}
                print([thread.join(20) or thread.is_alive() for thread in others].count(True))
    """
    assert output_of(code).split() == ["0"] * 4


def test_it_runs_where_no_cache_can_be_written():
    code = """
        import os, tempfile

        def refuse(*args, **kwargs):
            raise PermissionError("read-only")

        os.makedirs = tempfile.TemporaryFile = refuse
        print(km.mmd([0, 0], [3, 3], km.kernels.Linear()))
        from kernelmean.engine.row_sums import sum_rows
        print(sum_rows.stats.cache_path)
    """
    assert output_of(code).split() == ["3.0", "None"]


def test_importing_and_help_load_nothing_heavy():
    code = """
        import sys
        from kernelmean import kernels
        from kernelmean.cli.app import app
        for words in (["--help"], ["compare", "--help"], ["propagate", "--help"]):
            app(words, standalone_mode=False)
        heavy = {"numba", "sklearn", "matplotlib", "polars", "pandas", "scipy", "fastexcel"}
        print(sorted(heavy & set(sys.modules)))
    """
    assert output_of(code).endswith("[]")


def test_without_the_extras_the_options_say_what_to_install():
    code = """
        import sys
        sys.modules.update(dict.fromkeys(["torch", "dask", "distributed", "pandas", "pyarrow"]))
        print(km.mmd([0, 0], [3, 3], km.kernels.Linear()))
        for option in ({"device": "cuda"}, {"client": object()}):
            try:
                km.config(**option).__enter__()
            except km.InputError as error:
                print(error)
    """
    value, torch, dask = output_of(code).split(os.linesep)
    assert value == "3.0"
    assert "kernelmean[torch]" in torch
    assert "kernelmean[dask]" in dask


@pytest.mark.parametrize("wanted", [True, False])
def test_progress_goes_to_standard_error_when_asked_for(wanted, rng, capsys, monkeypatch):
    monkeypatch.setattr("kernelmean.core.progress.DELAY", 0)
    with km.config(progress=wanted):
        km.mmd(*rng.normal(size=(2, 900)))
    captured = capsys.readouterr()
    assert captured.out == ""
    assert ("100%" in captured.err) == wanted
