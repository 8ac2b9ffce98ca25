"""The commands `kernelmean monitor learn`, `check` and `scan`."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernelmean.cli import shared_flags as flags
from kernelmean.cli.console import claim_outputs, say, show_json, show_table
from kernelmean.cli.options import option, with_shared_options
from kernelmean.cli.shared_flags import Text, output, test
from kernelmean.core import checks, phrases
from kernelmean.core.errors import collected_notes
from kernelmean.io.options import ReadOptions

if TYPE_CHECKING:
    from kernelmean.monitoring.results import Check, Scan

monitor = typer.Typer(no_args_is_help=True, help="Is a batch unusual, given how batches vary?")

_batches, _reference = partial(option, "Batches"), partial(option, "The reference")
_FILES = "One file for each batch, oldest first, or one table with --time."
_EVERY = "A batch's length, such as 6h, 1d, 1w or 1mo. By default a day, or each value."
_KERNELS = "For items without columns, such as 'spectrum(3)'; by default those of their kind."
_ALPHA = "The share of ordinary batches that may raise an alarm."
_BAD = "The share of a batch that may be bad without an alarm."
_UPDATE = "Add the batch to the reference, unless it raises an alarm."
_ACCEPT = "Add the batch to the reference as normal, even if it raises an alarm."

Saved = Annotated[Path, typer.Argument(metavar="MONITOR", help="The file that learn wrote.")]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help=_FILES)]
Time = Annotated[Text, _batches("COL", "Cut one table into batches by this column.")]
Every = Annotated[Text, _batches("LENGTH", _EVERY)]


@monitor.command(no_args_is_help=True)
@with_shared_options
def learn(
    files: Files,
    out: Annotated[Path, output("MONITOR", "Where to save the monitor.")],
    reading: ReadOptions,
    time: Time = None,
    every: Every = None,
    columns: flags.Columns = None,
    ignore: flags.Ignore = None,
    types: flags.Types = None,
    kind: flags.Kind = None,
    kernel: Annotated[Text, test("SPEC", _KERNELS)] = None,
    contamination: Annotated[float, test("SHARE", _BAD)] = 0.01,
    alpha: Annotated[float, test("LEVEL", _ALPHA)] = 0.05,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
    report: flags.Report = None,
) -> None:
    """Learn how batches vary from some that are mostly normal."""
    # These are imported here so that --help stays quick.
    from kernelmean.cli.kernel_spec import parse_kernel
    from kernelmean.monitoring.inputs.layout import Layout
    from kernelmean.monitoring.monitor import Monitor
    from kernelmean.monitoring.state import State
    from kernelmean.monitoring.stored import file

    claim_outputs({"--out": out, "--report": report}, files, as_json=as_json)
    with collected_notes() as notes:
        state = State.learned(
            _one_or_many(files),
            Layout.of(flags.wanted_of(kind, columns, ignore, types), time, every, reading),
            reading,
            alpha=alpha,
            contamination=contamination,
            kernel=None if kernel is None else parse_kernel(kernel),
            rng=checks.whole(seed, "--seed", least=0),
        )
    with file.locked(out):
        file.save(state, out)
    if report:
        state.own_scan(notes).to_html(report)
    if as_json:
        show_json(Monitor(state).to_dict() | {"notes": notes})
    else:
        say(repr(Monitor(state)))
        say(f"Saved to {out}. Check a batch with: kernelmean monitor check {out} FILE")


@monitor.command(no_args_is_help=True)
@with_shared_options
def check(
    saved: Saved,
    batch: Annotated[Path, typer.Argument(metavar="FILE", help="The batch.")],
    reading: ReadOptions,
    update: Annotated[bool, _reference(None, _UPDATE, "--update")] = False,
    accept: Annotated[bool, _reference(None, _ACCEPT, "--accept")] = False,
    as_json: flags.Json = False,
    report: flags.Report = None,
) -> None:
    """Check one batch. The exit status is 1 on an alarm, unless it is accepted."""
    from kernelmean.monitoring.inputs.batches import one_batch
    from kernelmean.monitoring.stored import file

    claim_outputs({"--report": report}, [saved, batch], as_json=as_json)
    with file.locked(saved) if update or accept else nullcontext():
        result, joined = file.load(saved).checked(one_batch(batch, ""), reading)
        with collected_notes() as notes:
            joined.warn_if_latest_is_a_copy()
        result = replace(result, notes=(*result.notes, *notes))
        if report:  # before the update, so that a failure leaves the monitor as it was
            result.to_html(report)
        if updated := accept or (update and not result.alarm):
            file.save(joined, saved)
    if as_json:
        show_json(result.to_dict() | {"updated": updated})
    else:
        _show_check(result)
        if update or accept:
            say()
            say(
                f"Added {result.name} to the reference."
                if updated
                else f"{result.name} was not added to the reference. If it is normal, use --accept."
            )
    if result.alarm and not accept:
        raise typer.Exit(1)


@monitor.command(no_args_is_help=True)
@with_shared_options
def scan(
    saved: Saved,
    files: Files,
    reading: ReadOptions,
    time: Time = None,
    every: Every = None,
    fail: Annotated[bool, output(None, "Exit with 1 if there is an alarm.", "--check")] = False,
    as_json: flags.Json = False,
    report: Annotated[Path | None, output("FILE.html", "Write a page with a timeline.")] = None,
) -> None:
    """Check many batches, and list the alarms."""
    from kernelmean.monitoring.stored import file

    claim_outputs({"--report": report}, [saved, *files], as_json=as_json)
    state = file.load(saved)
    is_cut = time or every or state.watch.layout.time
    result = state.scanned(_one_or_many(files) if is_cut else files, time, every, reading)
    if report:
        result.to_html(report)
    if as_json:
        show_json(result.to_dict())
    else:
        _show_scan(result)
    if fail and result.alarms:
        raise typer.Exit(1)


def _one_or_many(files: list[Path]) -> Path | list[Path]:
    return files[0] if len(files) == 1 else files


def _show_check(result: "Check") -> None:
    say(result.summary)
    if result.findings:
        say()
        show_table(None, ([own.kind, own.message] for own in result.findings))
    say()
    say(f"Its score is {phrases.score(result.score)}, and an alarm needs more than 1.")


def _show_scan(result: "Scan") -> None:
    say(result.summary)
    if result.alarms:
        say()
        rows = (
            ["" if i else check.name, "" if i else phrases.score(check.score), finding.message]
            for check in result.alarms
            for i, finding in enumerate(check.findings)
        )
        show_table(["batch", "score", "what is unusual"], rows, right=(1,))
