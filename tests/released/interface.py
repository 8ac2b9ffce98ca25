"""Describes the public interface as a set of facts, one a line.

`python tests/released/interface.py` adds today's facts to `interface.txt`. Run it when something
new is exported. It never removes a line, because what was released must keep working.
"""

import dataclasses
import inspect
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import typer
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.app import app

RECORD = Path(__file__).with_name("interface.txt")

_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_OPERATORS = {
    f"__{name}__"
    for name in ("call", "len", "getitem", "add", "radd", "sub", "mul", "rmul", "truediv", "neg")
}


def python_facts():
    """Each exported name, each public member of a class, and each argument with its default."""
    for prefix, module in ("km", km), ("kernels", km.kernels):
        for name in module.__all__:
            value = getattr(module, name)
            yield from _described(f"{prefix}.{name}", value)
            if inspect.isclass(value):
                yield from _class_facts(f"{prefix}.{name}", value)


def command_facts():
    """Each command, and each of its flags with its default."""
    for title, command in _with_subcommands("kernelmean", typer.main.get_command(app)):
        yield title
        for parameter in command.params:
            flags = [flag for flag in parameter.opts if flag.startswith("-")]
            yield from (f"{title} {flag} = {parameter.default!r}" for flag in flags)


def json_facts():
    """The path of each key in the commands' JSON, on input that fills every list."""
    with tempfile.TemporaryDirectory() as folder:
        for arguments in _commands(Path(folder)):
            result = CliRunner().invoke(app, [*map(str, arguments), "--json"])
            assert result.exit_code == int("check" in arguments), result.output  # 1 is an alarm
            yield from _key_paths(json.loads(result.stdout), f"json {_title(arguments)} ")


def _with_subcommands(title, command):
    yield title, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from _with_subcommands(f"{title} {name}", inner)


def _title(arguments):
    if arguments[0] == "monitor":
        return " ".join(arguments[:2])
    return "compare --by" if "--by" in arguments else arguments[0]


def _is_ours(value):
    return getattr(value, "__module__", "").startswith("kernelmean")


def _class_facts(title, kind):
    members = _members(kind)
    if km.kernels.Kernel in kind.__mro__[1:]:
        yield f"{title} is a Kernel"
        members -= _members(km.kernels.Kernel)
    for name in members:
        member = getattr(kind, name, None)
        is_method = _is_ours(member) and not inspect.isclass(member)
        yield from _described(f"{title}.{name}", member if is_method else None)


def _members(kind):
    """Public names that the package defines, leaving out those of other libraries' base classes."""
    names = {name for base in kind.__mro__ if _is_ours(base) for name in vars(base)}
    if dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    generated = ("set_fit_request", "set_score_request", "set_predict_request")
    return {n for n in names if (n in _OPERATORS or n[0] != "_") and n not in generated}


def _described(title, value):
    yield title
    if not callable(value) or (inspect.isclass(value) and issubclass(value, Exception)):
        return
    parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters):
        if parameter.name.startswith("_"):
            continue
        place = f"argument {position}" if parameter.kind in _BY_POSITION else "a keyword"
        yield f"{title}({parameter.name}) is {place}"
        if isinstance(parameter.default, str | int | float | tuple | None):
            yield f"{title}({parameter.name}) = {parameter.default!r}"


def _commands(folder):
    rng = np.random.default_rng(0)
    u, v, w = rng.normal(size=(3, 200))
    colours = rng.choice(["red", "blue"], 200)
    first = pl.DataFrame({"u": u, "v": u + v / 4, "colour": colours})
    tables = {
        "first": first,
        "moved": pl.DataFrame({"u": np.append(w[1:] + 2, 1e4), "v": v, "colour": "red"}),
        "unlinked": first.with_columns(v=first["v"].reverse()),
        "sliced": first.with_columns(u=u + 3 * (colours == "red")),
        "items": pl.DataFrame(
            {
                "item": np.arange(200),
                "group": np.arange(200) % 10,
                "label": [None if i % 3 == 0 else "ab"[i % 2] for i in range(200)],
            }
        ),
    }
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    yield "compare", folder / "first.csv", folder / "moved.csv"
    yield "compare", folder / "first.csv", folder / "unlinked.csv"
    yield "compare", folder / "first.csv", folder / "sliced.csv", "--segments", "colour"
    yield "compare", folder / "first.csv", folder / "sliced.csv", "--adjust", "v", "--margin", "0.1"
    yield "compare", folder / "items.csv", "--by", "group"
    yield "closer", *(folder / f"{name}.csv" for name in ("first", "moved", "sliced"))
    yield "reweight", folder / "first.csv", folder / "sliced.csv", "--out", folder / "weighted.csv"
    yield "prototypes", folder / "first.csv", "--count", "3", "--criticisms", "2"
    labels = "--id", "item", "--edges", "group", "--classes", "label"
    yield "propagate", folder / "items.csv", *labels, "--evaluate"
    vectors = [f"[{a}, {b}]" for a, b in zip(u + 9 * (np.arange(200) > 150), v, strict=True)]
    history = first.with_columns(day=np.arange(200) // 10, point=pl.Series(vectors))
    history[:100].write_csv(folder / "early.csv")
    history[100:].write_csv(folder / "late.csv")
    yield "compare", folder / "early.csv", folder / "late.csv", "--columns", "point"
    history.drop("point").write_csv(folder / "history.csv")
    yield "monitor", "learn", folder / "history.csv", "--time", "day", "--out", folder / "monitor"
    yield "monitor", "check", folder / "monitor", folder / "moved.csv"
    yield "monitor", "scan", folder / "monitor", folder / "first.csv", folder / "moved.csv"
    pl.concat([first, tables["moved"]]).write_csv(folder / "joined.csv")
    yield "changes", folder / "joined.csv"


def _key_paths(value, prefix):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield prefix + key
            yield from _key_paths(inner, f"{prefix}{key}.")
    elif isinstance(value, list):
        for inner in value:
            yield from _key_paths(inner, prefix)


if __name__ == "__main__":
    known = RECORD.read_text().splitlines() if RECORD.exists() else []
    facts = {*known, *python_facts(), *command_facts(), *json_facts()}
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(facts)))
