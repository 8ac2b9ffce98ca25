"""The largest hypergraphs that are accepted."""

from kernelmean.core.errors import InputError

MOST_NODES = 50_000_000
MOST_EDGES = 500_000_000
MOST_MEMBERSHIPS = 1_000_000_000  # the sum of the edges' sizes
MOST_WORK = 10**11  # (nodes + memberships) × classes


def require_size(*, nodes: int = 0, edges: int = 0, memberships: int = 0) -> None:
    """Refuse a hypergraph that is too large. Call this before anything of that size is built."""
    for count, most, noun in (
        (nodes, MOST_NODES, "nodes"),
        (edges, MOST_EDGES, "edges"),
        (memberships, MOST_MEMBERSHIPS, "memberships of a node in an edge"),
    ):
        if count > most:
            raise InputError(
                f"The hypergraph would have {count:,} {noun}, and the limit is {most:,}. "
                "Use a part of the data, or fewer or smaller edges."
            )


def require_few_classes(classes: int, nodes: int, memberships: int) -> None:
    """Refuse a problem that would take many hours. Each class needs a solve of its own."""
    if classes > (most := MOST_WORK // (nodes + memberships)):
        raise InputError(
            f"The labels have {classes:,} classes, and the limit for a hypergraph of this size is "
            f"{most:,}. Merge the rare classes. If they are numbers, give them as ratings "
            "(Distributions.from_samples, or --ratings)."
        )
