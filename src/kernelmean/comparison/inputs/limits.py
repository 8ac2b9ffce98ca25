"""The most samples that can be compared in one call."""

from kernelmean.core.errors import InputError

MOST_SAMPLES, MOST_IN_PAIRS = 500, 200  # with a control, and without


def require_few(count: int, with_control: bool, found: str) -> None:
    """Refuse more samples than can be compared. `found` says how many there are, and where."""
    if count > (MOST_SAMPLES if with_control else MOST_IN_PAIRS):
        raise InputError(
            f"{found}. At most {MOST_IN_PAIRS} can be compared in pairs, or {MOST_SAMPLES} with a "
            "control. Choose some (--levels), or split on a column with fewer values."
        )
