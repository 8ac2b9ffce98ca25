"""The manual's examples run, its links lead somewhere, and it covers what is exported."""

import re
import shlex
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def code_blocks(page):
    """The info string and the text of each fenced block on a page."""
    return re.findall(r"^```([^\n]*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run_command(line):
    _, *arguments = shlex.split(line.replace("\\\n", " "))
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output


@every_page
@pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")
def test_the_examples_run(page, tmp_path, monkeypatch):
    """Python blocks run, and a block titled "Output" is what the one before it prints.

    In a tutorial the shell blocks run too. Each holds one `kernelmean` command.
    """
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for info, block in code_blocks(page):
        if info == "python":
            if "device=" in block:
                pytest.importorskip("torch")
            with redirect_stdout(StringIO()) as printed:
                exec(compile(block, str(page), "exec"), names)
        elif info == 'text title="Output"':
            assert printed.getvalue() == block
        elif info == "sh" and page.parent.name == "tutorials":
            run_command(block)


@every_page
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("module", [km, km.kernels], ids=["kernelmean", "kernels"])
def test_every_export_exists_and_is_in_the_manual(module):
    manual = "\n".join(page.read_text() for page in PAGES)
    assert all(getattr(module, name).__doc__ for name in module.__all__)
    assert [name for name in module.__all__ if not re.search(rf"\b{name}\b", manual)] == []
