"""Every speed figure beside its peer, in one run. Each row runs in a process of its own."""

import importlib
from pathlib import Path

import harness


def run(module, name, data):
    try:
        return getattr(importlib.import_module(module), name)(data)
    except ImportError as error:
        return f"missing peer: {error.name or error}"
    except FileNotFoundError as error:
        return f"missing data: {error.filename or error}"
    except TimeoutError as error:
        return f"not timed: {error}"


def rows(data, only):
    for file in sorted(Path(__file__).parent.glob("speed_*.py")):
        for function in importlib.import_module(file.stem).ROWS:
            name = f"{file.stem}.{function.__name__}"
            if only and not any(word in name for word in only):
                continue
            memory, row = harness.peak_memory(run, file.stem, function.__name__, data)
            if isinstance(row, str):
                yield name, *[""] * 6, row
                continue
            ratio = row.theirs / row.ours
            verdict = "" if ratio >= row.target else " MISSED"
            target = f"{row.target:.3g}×{verdict}" if row.target else ""
            times = f"{row.ours:.3g}", f"{row.theirs:.3g}"
            yield (
                row.work,
                row.peer,
                *times,
                f"{ratio:,.{1 if ratio >= 1 else 2}f}×",
                target,
                f"{memory:,.0f}",
                row.note,
            )


if __name__ == "__main__":
    parser = harness.parser(__doc__)
    parser.add_argument("only", nargs="*", help="run only rows whose names hold one of these words")
    arguments = parser.parse_args()
    print(harness.machine(), end="\n\n")
    header = "Work", "Peer", "Ours (s)", "Peer (s)", "Ratio", "Target", "Peak MB, both", "Note"
    harness.print_table(header, rows(arguments.data, arguments.only))
