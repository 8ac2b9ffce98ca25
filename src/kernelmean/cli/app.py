"""The `kernelmean` command."""

from typing import Annotated

import typer

from kernelmean.cli.changes import changes
from kernelmean.cli.closer import closer
from kernelmean.cli.compare import compare
from kernelmean.cli.demo import demo
from kernelmean.cli.monitor import monitor
from kernelmean.cli.process import run
from kernelmean.cli.propagate import propagate
from kernelmean.cli.prototypes import prototypes
from kernelmean.cli.reweight import reweight

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo)
app.command(no_args_is_help=True)(compare)
app.command(no_args_is_help=True)(closer)
app.command(no_args_is_help=True)(changes)
app.command(no_args_is_help=True)(propagate)
app.command(no_args_is_help=True)(reweight)
app.command(no_args_is_help=True)(prototypes)
app.add_typer(monitor, name="monitor")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"kernelmean {version('kernelmean')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Compare, monitor and propagate distributions with kernel mean embeddings."""


def main() -> None:
    run(lambda: app(prog_name="kernelmean"))
