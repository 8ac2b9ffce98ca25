"""Reads time series from .ts files and the UCR archive's layout, each as (steps, channels)."""

import csv
from pathlib import Path

import numpy as np

from kernelmean.core.errors import EmptyInput, InputError, counted, listing, warn
from kernelmean.core.types import Array
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import numbered_lines, read_text

_MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "null"})


def read_series(path: Path, encoding: str | None = None) -> Collection:
    """Read a .ts file if the text has '@' lines, and the UCR archive's layout otherwise."""
    lines = numbered_lines(read_text(path, encoding))
    return (_ts if any(line.lstrip()[0] == "@" for _, line in lines) else _ucr)(lines, path)


def read_ts(path: Path, encoding: str | None = None) -> Collection:
    """Read the format of sktime and aeon: '@' lines, then a series on each line."""
    return _ts(numbered_lines(read_text(path, encoding)), path)


def _ts(lines: list[tuple[int, str]], path: Path) -> Collection:
    lines = [(n, line.strip()) for n, line in lines]
    lines = [(n, line) for n, line in lines if line[0] not in "#%"]
    header = _ts_header(path, lines)
    labelled, *declared = header.get("classlabel", ["false"])
    has_last = "true" in (labelled, header.get("targetlabel", ["false"])[0])
    channels = _declared(header, "dimensions")
    steps = _declared(header, "serieslength") if header.get("equallength") == ["true"] else None
    series: dict[int, Array] = {}
    classes = []
    for number, line in lines:
        if line[0] == "@" and not series:
            continue
        where = f"{path}, line {number}"
        fields = (line if has_last else line.removesuffix(":")).split(":")
        if has_last:
            classes.append(fields.pop().strip())
        if not fields or (declared and classes[-1].lower() not in declared):
            wanted = f"one of the classes {listing(declared)}" if declared else "a label"
            raise InputError(f"{where}: the line must end with ':' and {wanted}.")
        if len(fields) != (channels := channels or len(fields)):
            raise InputError(f"{where}: {counted(len(fields), 'channel')}, not {channels}.")
        columns = [_numbers(field.split(","), where) for field in fields]
        for column in columns:
            if len(column) != (wanted_steps := steps or len(columns[0])):
                source = "@seriesLength" if steps else "the first channel"
                raise InputError(
                    f"{where}: {counted(len(column), 'step')}, but {source} has {wanted_steps}."
                )
        series[number] = np.column_stack(columns)
    return Collection(_completed(series, path), classes=classes if labelled == "true" else None)


def _ts_header(path: Path, lines: list[tuple[int, str]]) -> dict[str, list[str]]:
    """The words of each '@' line, in lower case."""
    header: dict[str, list[str]] = {}
    for number, line in lines:
        tag, *words = line.lower().split()
        if tag == "@data":
            if "classlabel" not in header and "targetlabel" not in header:
                raise InputError(f"{path}, line {number}: @classLabel must come before @data.")
            return header
        if tag[0] != "@":
            raise InputError(f"{path}, line {number}: expected an '@' line, or @data before this.")
        if tag in ("@classlabel", "@targetlabel") and words[:1] not in (["true"], ["false"]):
            raise InputError(f"{path}, line {number}: {tag} must be followed by true or false.")
        if tag == "@timestamps" and words == ["true"]:
            raise InputError(
                f"{path}, line {number}: time stamps are not supported. Resample the series to "
                "even steps, and write the values alone."
            )
        header[tag[1:]] = words
    raise InputError(f"{path} has no @data line, so it is not a .ts file. Name another --kind.")


def _declared(header: dict[str, list[str]], tag: str) -> int | None:
    words = header.get(tag, [])
    return int(words[0][:18]) if words and words[0].isdecimal() else None


def _ucr(lines: list[tuple[int, str]], path: Path) -> Collection:
    """Read a series on each line after its class, split by tabs, semicolons, commas or spaces.

    A first column with fractions in it is the first step, not a class.
    """
    separator = next((mark for mark in "\t;," if mark in lines[-1][1]), None)
    rows = {n: _cells(line, separator, f"{path}, line {n}") for n, line in lines}
    rows = {n: cells for n, cells in rows.items() if any(cells)}
    if rows and _is_header(rows[first := min(rows)]):
        del rows[first]
    _require_whole(rows, path)
    labels = [_number(cells[0]) for cells in rows.values()]
    labelled = not any(label is not None and label % 1 > 0 for label in labels)
    series = {n: _numbers(cells[labelled:], f"{path}, line {n}") for n, cells in rows.items()}
    classes = [
        f"{label:.0f}" if label is not None and np.isfinite(label) else cells[0]
        for label, cells in zip(labels, rows.values(), strict=True)
    ]
    items = _completed({n: values[:, None] for n, values in series.items()}, path)
    return Collection(items, classes=classes if labelled else None)


def _require_whole(rows: dict[int, list[str]], path: Path) -> None:
    """Refuse a short last line after many of one length, since the file is probably truncated."""
    widths = list(map(len, rows.values()))
    if len(widths) > 5 and len(set(widths[:-1])) == 1 and 1 < widths[-1] < widths[0]:
        raise InputError(
            f"{path}, line {max(rows)}: {widths[-1]:,} values, but every other line has "
            f"{widths[0]:,}. Check that the file is whole, or pad that line with NaN."
        )


def _cells(line: str, separator: str | None, where: str) -> list[str]:
    if separator is None:
        return line.split()
    line = line.replace(",", ".") if separator == ";" else line  # decimal commas
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
    except csv.Error as error:
        raise InputError(f"{where}: {error}.") from None


def _is_header(cells: list[str]) -> bool:
    """Whether this row is a header, which names the steps or numbers them from 0 or 1."""
    if len(cells) >= 10 and cells == list(map(str, range(len(cells)))):
        return True
    names = [cell for cell in cells[1:] if cell]
    if names in ([str(i + start) for i in range(len(names))] for start in (0, 1)):
        return cells[0].lower() in ("", "class", "label", "target", "y")
    return not cells[0].isdecimal() and all(_number(name) is None for name in names)


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return np.nan if cell.strip().lower() in _MISSING else None


def _numbers(cells: list[str], where: str) -> Array:
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        numbers = list(map(_number, cells))
    if None in numbers:
        step = numbers.index(None)
        raise InputError(
            f"{where}: {cells[step].strip()!r:.40}, at step {step + 1}, is not a number. "
            "Mend it, or write a missing value as NaN."
        )
    return np.array(numbers)


def _completed(series: dict[int, Array], path: Path) -> list[Array]:
    """Strip the missing steps at both ends of each series, and interpolate the others."""
    items, filled = [], []
    for number, values in series.items():
        known = ~np.isnan(values)
        if not known.any(axis=0).all():
            raise InputError(
                f"{path}, line {number}: a series or one of its channels has no values. Remove "
                "the line, as well as any notes above or below the data."
            )
        steps = np.flatnonzero(known.any(axis=1))
        steps = np.arange(steps[0], steps[-1] + 1)
        if not known[steps].all():
            filled.append(number)
            for channel, present in zip(values.T, known.T, strict=True):
                gaps = np.flatnonzero(~present)
                channel[gaps] = np.interp(gaps, np.flatnonzero(present), channel[present])
        items.append(values[steps])
    if not items:
        raise EmptyInput(f"{path} holds no series. Check the file.")
    if filled:
        warn(
            f"Missing steps of {len(filled):,} series in {path} are filled in by linear "
            f"interpolation; the first is on line {filled[0]}."
        )
    return items
