"""What counts as a missing value, as a Python object and as a word in a table."""

# These are missing in any column, when spelled exactly so: 'Na' is an element and 'Nan' a name.
ALWAYS_MISSING = frozenset(
    ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?")
)

# These are missing among numbers and dates, in any letter case. They can also be categories.
USUALLY_MISSING = frozenset(
    (
        *map(str.lower, ALWAYS_MISSING),
        *("none", "nil", "missing", "(null)", "(blank)", "undefined", "n.a.", "n.a", "#na", "-nan"),
        *("-", "--", "---", "–", "—", ".", ".."),
    )
)


def is_missing(value: object) -> bool:
    """Whether a single value is None, a NaN, a NaT or pandas' NA. A collection never is."""
    if hasattr(value, "__len__"):
        return False
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value
        return True


def is_missing_word(cell: str, words: tuple[str, ...] | None = None) -> bool:
    """Whether a cell among numbers or dates is missing. `words` replace the usual words."""
    return cell.lower() in USUALLY_MISSING if words is None else cell in words
