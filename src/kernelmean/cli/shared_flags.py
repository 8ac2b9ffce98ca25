"""The options that several commands have."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from kernelmean.cli.options import names, option
from kernelmean.core.errors import InputError
from kernelmean.io.options import FORMATS

if TYPE_CHECKING:
    from kernelmean.io.contents import Wanted

what, test, output = (partial(option, p) for p in ("What to compare", "The test", "Output"))
_KINDS = (
    "table, sequences, text, images, series, graphs, trees, rankings or array; by default inferred."
)
_ENCODER = "Compare text or images by the vectors of this pretrained model: its name, or a folder."
_TYPES = "Set the types of columns: number, category, date, text, vector or id."

Text = str | None
Columns = Annotated[Text, what("a,b", "Use only these columns.")]
Ignore = Annotated[Text, what("a,b", "Leave these columns out.")]
Types = Annotated[Text, what("a=TYPE,...", _TYPES)]
Kind = Annotated[Text, what("KIND", _KINDS, "--kind")]
Encoder = Annotated[Text, test("NAME", _ENCODER)]
Contamination = Annotated[float, test("SHARE", "The share of each sample that may be bad.")]
Alpha = Annotated[float, test("LEVEL", "The chance of a false alarm.")]
Seed = Annotated[int, test("N", "The random seed.")]
Json = Annotated[bool, output(None, "Print JSON.", "--json")]
Report = Annotated[Path | None, output("FILE.html", "Write a page with pictures.")]


def wanted_of(kind: Text, columns: Text, ignore: Text, types: Text, by: Text = None) -> "Wanted":
    from kernelmean.io.contents import Wanted

    return Wanted(
        kind=kind, columns=names(columns), ignore=names(ignore), by=by, types=_types(types)
    )


def _types(text: str | None) -> dict[str, str]:
    from kernelmean.data.table.declared import checked_types

    types: dict[str, str] = {}
    for entry in filter(None, names(text) or ()):
        name, _, word = (part.strip() for part in entry.rpartition("="))
        if not name or types.setdefault(name, word) != word:
            raise InputError(
                f"--types gives each column one type, as in zip=category,day=date; got {entry!r}."
            )
    return checked_types(types)


def require_csv_name(out: Path | None) -> None:
    """Refuse an --out whose name promises another format."""
    suffix = out.suffix.lower() if out else ""
    if FORMATS.get(suffix, "csv") != "csv" or suffix in (".tsv", ".gz"):
        raise InputError(f"--out writes CSV, so {out} would be misnamed. End its name in .csv.")
