"""Finds, in the XML of a workbook, what fastexcel does not report.

fastexcel aborts the process on a sheet with a stray cell far from the others, reports error cells
only if PyArrow is installed, and tells neither formulas from values nor durations from dates.
"""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO
from xml.etree.ElementTree import Element, parse

import polars as pl

from kernelmean.core.errors import InputError
from kernelmean.io.text import File

MOST_UNPACKED = 2 * 2**30
MOST_SPAN = 50_000_000  # cells in the rectangle around all of a sheet's values
_OVERLAP = 2**16  # characters, which is more than the longest formula
_TIME_FORMATS = {"18", "19", "20", "21", "45", "46", "47"}  # those built in, such as [h]:mm:ss
_DECORATION = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^]]*\]')  # text, colours and locales

_PREFIX = "(?:[A-Za-z0-9]+:)?"
_CELL = rf"<{_PREFIX}c\s[^<>]*[^/<>]>"  # the opening tag of a cell that is not empty
_PLACE = r"""\sr=["']([A-Z]+[0-9]+)"""
_FORMULA = (  # a cell with a formula, up to the end of its result if it has one
    rf"{_CELL}\s*<{_PREFIX}f\b(?:[^<>]*/>|[^<>]*>[^<]*</{_PREFIX}f>)"
    rf"\s*(?:<{_PREFIX}v\b[^<>]*>[^<]*<|</{_PREFIX}c>)"
)


@dataclass(frozen=True, eq=False)
class Sheet:
    """What the XML of a sheet shows. Cells are named as in 'B3'.

    Attributes:
        errors: The cells with an error, such as #DIV/0!.
        unsaved: The formulas that were saved without a result.
        zeros: The formulas with a result, if that is 0 for all and the workbook asks to be
            calculated when it is opened. This is how XlsxWriter saves them.
        time_columns: The columns, counted from 0, with a cell whose format is a time with no date.
    """

    errors: list[str]
    unsaved: list[str]
    zeros: list[str]
    time_columns: set[int]


def scan_sheets(file: File) -> dict[str, Sheet]:
    """Describe each sheet, by its name, and refuse a workbook that would fill memory."""
    with file.binary() as binary, zipfile.ZipFile(binary) as package:
        if sum(part.file_size for part in package.infolist()) > MOST_UNPACKED:
            raise InputError(
                f"{file.label} unpacks to over the limit of {MOST_UNPACKED // 2**20:,} MiB. "
                "Save the sheet as CSV or Parquet."
            )
        book, styles = _tree(package, "workbook.xml"), _time_styles(_tree(package, "styles.xml"))
        stale = book.find("{*}calcPr[@fullCalcOnLoad]") is not None
        by_part = {}
        for part in package.infolist():
            if part.filename.lower().endswith(".xml"):
                with package.open(part) as stream:  # fails if the stated size is false
                    by_part[part.filename.lower()] = _scan(stream, styles, stale, file.label)
        parts = {
            link.get("Id"): str(PurePosixPath("/xl", link.get("Target", ""))).lower()[1:]
            for link in _tree(package, "workbook.xml.rels")
        }
    return {
        sheet.attrib["name"]: by_part[parts[link]]
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for attribute, link in sheet.items()
        if attribute.endswith("}id") and parts.get(link) in by_part
    }


def _tree(package: zipfile.ZipFile, base: str) -> Element:
    """The XML of the part with this name, which is empty if there is no such part."""
    for name in package.namelist():
        if PurePosixPath(name.lower()).name == base:
            with package.open(name) as stream:
                return parse(stream).getroot()
    return Element("absent")


def _time_styles(styles: Element) -> list[str]:
    """The numbers of the styles that show hours, minutes or seconds, but no month or year."""
    formats = set(_TIME_FORMATS)
    for own in styles.iterfind("{*}numFmts/{*}numFmt"):
        code = _DECORATION.sub("", own.get("formatCode", "").lower())
        if re.search(r"[hs]|\[m", code) and not re.search("y|mmm|m[-/. ]d|d[-/. ]m", code):
            formats.add(own.get("numFmtId", ""))
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return [str(i) for i, style in enumerate(used) if style.get("numFmtId") in formats]


def _scan(stream: IO[bytes], time_styles: list[str], stale: bool, label: str) -> Sheet:
    rows, columns, time_columns = 0, 0, set[int]()
    errors, unsaved, zeros = ([pl.Series(dtype=pl.String)] for _ in range(3))
    for text in _chunks(stream):
        cells = text.str.extract_all(_CELL).item()
        places = cells.str.extract(_PLACE)
        rows = max(rows, places.str.extract("([0-9]+)").cast(pl.Int64, strict=False).max() or 0)
        columns = max([columns, *(j + 1 for j in _columns(places))])
        time_columns |= _columns(places.filter(_has(cells, "s", time_styles)))
        errors.append(places.filter(_has(cells, "t", ["e"])))

        formulas = text.str.extract_all(_FORMULA).item()
        places, results = formulas.str.extract(_PLACE), formulas.str.extract(">([^<>]+)<$")
        empty_text = _has(formulas, "t", ["str"])
        unsaved.append(places.filter(results.is_null() & ~empty_text))
        stale = stale and bool((results == "0").all())
        zeros.append(places.filter(results == "0"))
    if rows * columns > MOST_SPAN:
        raise InputError(
            f"A sheet of {label} spans {rows:,} rows and {columns:,} columns, over the limit of "
            f"{MOST_SPAN:,} cells. Delete stray cells, or save it as CSV."
        )
    return Sheet(_each(errors), _each(unsaved), _each(zeros) if stale else [], time_columns)


def _chunks(stream: IO[bytes]) -> Iterator[pl.Series]:
    """Yield the text in pieces that overlap, so that every cell is whole in one of them."""
    overlap = b""
    while chunk := stream.read(2**22):
        yield pl.Series([(overlap + chunk).decode("latin-1")])
        overlap = chunk[-_OVERLAP:]


def _has(cells: pl.Series, attribute: str, values: list[str]) -> pl.Series:
    return cells.str.contains(rf"""^[^>]*\s{attribute}=["'](?:{"|".join(values)})["']""")


def _columns(places: pl.Series) -> set[int]:
    """The columns of cells such as 'B3', counted from 0."""
    names = places.str.extract("([A-Z]{1,7})").drop_nulls().unique()
    return {sum((ord(c) - 64) * 26**i for i, c in enumerate(name[::-1])) - 1 for name in names}


def _each(places: list[pl.Series]) -> list[str]:
    return pl.concat(places).drop_nulls().unique(maintain_order=True).to_list()
