"""Decides the type of each column."""

from kernelmean.data.table.frame import Frame


def typed_alike(frames: dict[str, Frame]) -> dict[str, Frame]:
    """Numbers that one table holds as text, categories or booleans match the other's numbers."""
    numeric = {
        title
        for frame in frames.values()
        for title, column in frame.columns.items()
        if column.kind == "number" and not column.missing.all()
    }
    if not any(f[title].kind == "category" for f in frames.values() for title in numeric):
        return frames
    from kernelmean.data.table.dataframes import as_numbers

    return {
        name: Frame(
            {
                title: as_numbers(column, f"Column {title!r} of {name}", beside_numbers=True)
                if title in numeric and column.kind == "category"
                else column
                for title, column in frame.columns.items()
            }
        )
        for name, frame in frames.items()
    }
