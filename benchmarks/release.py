"""Runs Python on the working tree, or on an earlier release that is installed beside it."""

import os
import subprocess
import sys
import tempfile

from harness import ROOT

COMMIT = "482fef9"
FOLDER = ROOT / "build" / f"release-{COMMIT}"


def install():
    """Build the release from this repository's history. It shares our dependencies."""
    if (FOLDER / "kernelmean").is_dir():
        return
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise FileNotFoundError(f"commit {COMMIT} is not in this clone")
    with tempfile.TemporaryDirectory() as source:
        subprocess.run(["tar", "x", "-C", source], input=archive.stdout, check=True)
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", FOLDER]
        subprocess.run([*pip, source], check=True, capture_output=True)


def python(*words, old, **variables):
    """What Python prints, given these arguments and environment variables."""
    environment = os.environ | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    if old:
        install()
        environment["PYTHONPATH"] = str(FOLDER)
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, env=environment, check=True, capture_output=True).stdout
