"""The overview of texts: excerpts in which the changed words and phrases are marked."""

from collections.abc import Sequence

import numpy as np

from kernelmean.comparison.explain.features import ChangedFeature
from kernelmean.comparison.overview.passages import Mark, Passage
from kernelmean.comparison.overview.records import Overview, Pool, commoner_in
from kernelmean.kernels.strings.features import word_spans

_SEARCHED = 100_000  # characters of a text
_EXAMPLES, _LONGEST_EXAMPLE = 10, 120


class Texts(Overview):
    """Texts have no summary besides their features."""


def text_overview(pool: Pool) -> Texts:
    words = pool.of_kind("word", "phrase")
    excerpts = {key: Passage.of(text, _marks(text, words)) for key, text in pool.listed_items()}
    return Texts(excerpts=excerpts, examples=word_examples(pool))


def word_examples(pool: Pool, column: str | None = None) -> dict[int, Passage]:
    """An example of each leading word or phrase. In a table, the items are those of `column`."""
    words = [own for own in pool.of_kind("word", "phrase") if own.feature.owner == column]
    return {pool.features.index(own): _example(pool, own) for own in words[:_EXAMPLES]}


def _example(pool: Pool, feature: ChangedFeature) -> Passage:
    """A text that has a word or a phrase, from the sample in which that is commoner."""
    side = np.sort(pool.sides["ab".index(commoner_in(feature))])
    counts = feature.column.values[pool.rows[side]]
    holders = side[counts > 0] if counts.any() else side
    # Each feature takes another of its holders, so that words that go together get different texts.
    text = pool.items[holders[pool.features.index(feature) % len(holders)]]
    return Passage.of(text, _marks(text, [feature]), _LONGEST_EXAMPLE)


def _marks(text: str, features: Sequence[ChangedFeature]) -> list[Mark]:
    spans = list(word_spans(text[:_SEARCHED]))
    words = [text[start:stop].lower() for start, stop in spans]
    marks = []
    for feature in features:
        run = feature.feature.name.split(" ")
        marks += [
            Mark(spans[i][0], spans[i + len(run) - 1][1], commoner_in(feature))
            for i, word in enumerate(words)
            if word == run[0] and words[i : i + len(run)] == run
        ]
    return marks
