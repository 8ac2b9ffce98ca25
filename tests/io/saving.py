"""Tables written to files and read back as plain lists."""

import warnings

from kernelmean.io.tables.reader import ReadOptions, read_tables


def cells(frame):
    return {name: [frame[name].cell(i) for i in range(len(frame))] for name in frame.columns}


def read(*paths, text=(), only=None, ignore=(), **options):
    """Each file's cells, and then all the notes as one string."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        frames = read_tables(paths, ReadOptions(**options), text=text, only=only, ignore=ignore)
    return *map(cells, frames), "\n".join(str(note.message) for note in caught)


def read_saved(folder, *contents, suffix=".csv", **options):
    paths = [folder / f"{name}{suffix}" for name in "abc"[: len(contents)]]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(*paths, **options)


def column(values, delimiter=","):
    """A table in which the column x holds these values."""
    rows = [f'{i}{delimiter}"{value}"' for i, value in enumerate(values)]
    return "\n".join([f"n{delimiter}x", *rows]) + "\n"
