"""The command in a pipeline: what standard output holds, and what the exit status means."""

import csv
import io
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from kernelmean.cli.app import app

PROPAGATE = ["propagate", "items.csv", "--id", "id", "--edges", "shop", "--classes", "kind"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("items.csv").write_text("id,shop,kind\né,a,茶\n東,a,\nc,b,jam\nd,b,\n", "utf-8")


def process(body, *words, **streams):
    """Run the real entry point, with an extra command `probe` that has this body."""
    script = f"""
import os, pathlib, signal, sys, typer
from kernelmean.cli.app import app, main
from kernelmean.cli.console import say
from kernelmean.cli.options import with_shared_options
from kernelmean.io.writing import write_csv
@app.command()
@with_shared_options
def probe(reading=None):
{textwrap.indent(textwrap.dedent(body), "    ")}
main()
"""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([sys.executable, "-c", script, *(words or ["probe"])], **streams)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_standard_output_holds_the_file_alone_in_utf_8():
    result = CliRunner(charset="cp1252").invoke(app, [*PROPAGATE, "--out", "-"])
    summary = CliRunner().invoke(app, [*PROPAGATE, "--out", "out.csv"]).stdout
    assert result.stdout_bytes == Path("out.csv").read_bytes()
    rows = list(csv.DictReader(io.StringIO(result.stdout_bytes.decode())))
    assert (rows[1]["id"], rows[1]["prediction"]) == ("東", "茶")
    assert summary.splitlines()[0] in result.stderr


@pytest.mark.parametrize("other", [["--json"], ["--report", "-"]])
def test_two_things_cannot_share_standard_output(other):
    Path("items.csv").unlink()  # the refusal comes before anything is read
    result = CliRunner().invoke(app, [*PROPAGATE, "--out", "-", *other])
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"--out and {other[0]} would both write to standard output" in result.stderr


@pytest.mark.parametrize("bug", [KeyError, EOFError, typer.Abort, pl.exceptions.PanicException])
def test_a_bug_exits_with_3_and_its_traceback(monkeypatch, bug):
    def fail(*_):
        raise bug

    monkeypatch.setattr("kernelmean.propagation.files.read_inputs", fail)
    result = CliRunner().invoke(app, PROPAGATE)
    assert result.exit_code == 3
    assert "in fail" in result.stderr
    assert "This is a bug in kernelmean" in result.stderr


def test_ctrl_c_is_not_a_bug_when_compiled_code_wraps_it(monkeypatch):
    def fail(*_):
        raise SystemError from KeyboardInterrupt()

    monkeypatch.setattr("kernelmean.propagation.files.read_inputs", fail)
    result = CliRunner().invoke(app, PROPAGATE)
    assert (result.exit_code, result.output) == (130, "")


@posix
def test_a_closed_pipe_is_quiet_and_keeps_the_status(closed_pipe):
    body = "write_csv(pathlib.Path('-'), 'x', [[1]] * 9999); say('more'); raise typer.Exit(1)"
    failed_check = process(body, stdout=closed_pipe)
    assert (failed_check.returncode, failed_check.stderr) == (1, b"")
    assert process("pass", "--help", stdout=closed_pipe).returncode == 0
    assert process("pass", "--unknown", stderr=closed_pipe).returncode == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_reported():
    with open("/dev/full", "w") as full:
        result = process("write_csv(pathlib.Path('-'), 'x', [[1]])", stdout=full)
    assert result.returncode == 2
    assert result.stderr.startswith(b"Error: Cannot write to standard output")


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", -signal.SIGTERM), ("SIGINT", 130)])
def test_a_signal_while_writing_is_quiet_and_leaves_nothing(name, status):
    body = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)  # off in a background job
        rows = ([signal.raise_signal(signal.{name})] for _ in range(2))
        write_csv(pathlib.Path("out.csv"), "x", rows)
    """
    result = process(body)
    assert (result.returncode, result.stderr, os.listdir()) == (status, b"", ["items.csv"])


def test_threads_limits_polars():
    result = process("import polars; print(polars.thread_pool_size())", "probe", "--threads", "1")
    assert result.stdout.split() == [b"1"]
