"""Installs the [bench] extra one peer at a time, so that one failure does not stop the rest."""

import subprocess
import sys
import tomllib
from importlib.metadata import distributions

from harness import ROOT


def is_installed(name):
    return any(True for _ in distributions(name=name))


def installs(*words):
    command = [sys.executable, "-m", "pip", "install", "-q", *words]
    return subprocess.run(command, capture_output=True).returncode == 0


project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
for peer in project["optional-dependencies"]["bench"]:
    # A peer that pins an older Matplotlib or NumPy than ours usually runs with ours too.
    if not (is_installed(peer) or installs("-e", ROOT, peer) or installs("--no-deps", peer)):
        print(f"{peer} will not install, so its rows will be reported as missing.")
