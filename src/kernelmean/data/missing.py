"""The one definition of a missing value."""


def is_missing(value: object) -> bool:
    """Whether a single value is None, a NaN, a NaT or pandas' NA. A collection never is."""
    if hasattr(value, "__len__"):
        return False
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value
        return True
