"""The named features of rankings: each alternative's rank, and the order of each pair."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from kernelmean.core.types import Array
from kernelmean.kernels.shared.dictionary import Dictionary, Feature, most_features


def ranking_dictionary(places: Array, names: Sequence[str]) -> Dictionary:
    """`places` gives, for each ranking and alternative, the number of alternatives before it.

    If there are too many alternatives for all their features, those ranked highest are used.
    """
    most, best = most_features(len(places)), np.argsort(places.mean(axis=0), kind="stable")
    features = []
    for j in best[: most // 4]:
        features.append(Feature(f"rank of {names[j]}", "rank", places[:, j] + 1, [names[j]]))
        features.append(Feature(f"{names[j]} first", "rank", places[:, j] == 0, [names[j]]))
    for pair in combinations(sorted(best[: math.isqrt(most)]), 2):
        has_ties = np.any(places[:, pair[0]] == places[:, pair[1]])
        for a, b in [pair, pair[::-1]] if has_ties else [pair]:
            prefers = places[:, a] < places[:, b]
            features.append(Feature(f"{names[a]} > {names[b]}", "preference", prefers, [pair]))
    return Dictionary(features)
