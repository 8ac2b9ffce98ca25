"""Finds the runs of letters that are common in some strings, and counts them in every string.

Runs grow one letter at a time while they keep occurring. A run is dropped if it is nearly always
part of one longer run, so the overlapping pieces of a motif give way to the whole motif.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

import numpy as np

from kernelmean.core.compiled.jit import jit
from kernelmean.core.types import Array
from kernelmean.engine.items import Ragged
from kernelmean.kernels.shared.counts import one_of_each
from kernelmean.kernels.shared.dictionary import FEWEST_ITEMS
from kernelmean.kernels.strings.letters import positions, ranks

_KEPT_SUPPORT = 0.8  # the share of a run's occurrences at which a longer run replaces it

Run = tuple[int, ...]


def common_runs(strings: Ragged, longest: int, most: int) -> list[Run]:
    """At most `most` runs of up to `longest` letters. Each length gets an equal share of them."""
    by_length = [
        [tuple(strings.values[start : start + length].tolist()) for start in starts[:most]]
        for length, starts in enumerate(_ranked_starts(strings, longest), 1)
    ]
    return list(islice(filter(None, chain.from_iterable(zip_longest(*by_length))), most))


def _ranked_starts(strings: Ragged, longest: int) -> Iterator[Array]:
    """For each length, a place at which each run starts. The most over-represented come first."""
    text, alphabet = strings.values, int(strings.values.max(initial=0)) + 1
    room = np.repeat(strings.lengths, strings.lengths) - positions(strings.lengths)
    of_letters, log_steps = np.bincount(text), _log_transitions(text, alphabet)
    # `runs` numbers the runs of the present length, which start at `places`.
    places, runs, counts = np.arange(len(text)), text.astype(np.int64), of_letters
    for length in range(1, longest + 1):
        examples = np.zeros(len(counts), dtype=int)
        examples[runs] = places
        run_at = np.zeros(len(text), dtype=int)
        run_at[places] = runs
        grows = (counts[runs] >= FEWEST_ITEMS) & (room[places] > length) & (length < longest)
        places = places[grows]
        longer, number = ranks(
            runs[grows] * alphabet + text[places + length], len(counts) * alphabet
        )
        longer_counts, firsts = np.bincount(longer), places[one_of_each(longer, number)]

        extended = np.zeros(len(counts), dtype=int)  # the count of each run's commonest extension
        is_common = longer_counts >= FEWEST_ITEMS
        for offset in (0, 1) if length > 1 else ():  # single letters are always kept
            np.maximum.at(extended, run_at[firsts[is_common] + offset], longer_counts[is_common])
        kept = np.flatnonzero((counts >= FEWEST_ITEMS) & (extended < _KEPT_SUPPORT * counts))
        starts, merits = examples[kept], counts[kept].astype(float)
        if length > 2:  # the Markov chain fits shorter runs exactly, so those go by their counts
            steps = (log_steps[starts + k] for k in range(length - 1))
            merits = _excess(merits, sum(steps, np.log(of_letters[text[starts]])))
        yield starts[np.argsort(-merits, kind="stable")]
        if not is_common.any():
            return
        runs, counts = longer.astype(np.int64), longer_counts


def _log_transitions(text: Array, alphabet: int) -> Array:
    """For each letter, the log-probability that it is followed as it is, in a Markov chain."""
    pairs, _ = ranks(text[:-1].astype(np.int64) * alphabet + text[1:], alphabet**2)
    return np.log(np.bincount(pairs)[pairs] / np.bincount(text)[text[:-1]])


def _excess(counts: Array, log_expected: Array) -> Array:
    """Half the Poisson deviance of the counts."""
    return counts * (np.log(counts) - log_expected - 1) + np.exp(log_expected)


def count_runs(strings: Ragged, runs: Sequence[Run]) -> Array:
    """How often each run occurs in each string, with a row for each run. Overlaps count."""
    # A trie, whose column 0 is for the letters that no run has.
    used = sorted(set(chain.from_iterable(runs)))
    columns = np.zeros(strings.values.max(initial=0) + 1, dtype=np.int32)
    columns[used] = np.arange(1, len(used) + 1)
    prefixes = sorted({run[:end] for run in runs for end in range(len(run) + 1)} | {()})
    nodes = {prefix: node for node, prefix in enumerate(prefixes)}
    children = np.zeros((len(nodes), len(used) + 1), dtype=np.int32)
    for prefix in prefixes[1:]:
        children[nodes[prefix[:-1]], columns[prefix[-1]]] = nodes[prefix]
    rows = np.full(len(nodes), -1)
    rows[[nodes[run] for run in runs]] = np.arange(len(runs))
    counts = np.zeros((len(runs), len(strings)), dtype=np.int32)
    _walk(columns[strings.values], strings.starts, strings.lengths, children, rows, counts)
    return counts


@jit
def _walk(
    text: Array, starts: Array, lengths: Array, children: Array, rows: Array, counts: Array
) -> None:
    """Go down the trie from every letter. A node with a row in `counts` is the end of a run."""
    for i in range(len(starts)):
        stop = starts[i] + lengths[i]
        for first in range(starts[i], stop):
            node = 0
            for place in range(first, stop):
                node = children[node, text[place]]
                if node == 0:
                    break
                if rows[node] >= 0:
                    counts[rows[node], i] += 1
