"""Clusters of vectors as named features, which explain a change among embeddings."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from kernelmean.core.threads import check_stop
from kernelmean.core.types import Array
from kernelmean.kernels.shared.dictionary import FEWEST_ITEMS, Feature, most_features

# The numbers of clusters, from broad themes to narrow ones. A theme that k-means cuts in two at one
# size is often whole at the next.
_COUNTS = (2, 4, 8, 16, 32, 64, 128, 256)
_AVERAGE_ITEMS = 10  # the fewest in the average cluster
_FITTED_ROWS, _ITERATIONS = 10_000, 30
_FARTHEST = 10  # times the median distance from the middle; farther vectors are drawn in to there
_TYPICAL_ITEMS = 5
_LONGEST_QUOTE = 80


class _Cluster(Feature):
    def overlaps(self, other: Feature) -> bool:
        """Whether the other is a cluster too, and they share half of the smaller one."""
        if not isinstance(other, _Cluster):
            return False
        shared = np.count_nonzero(self.values & other.values)
        return bool(2 * shared >= min(self.values.sum(), other.values.sum()))


def cluster_features(vectors: Array, names: Sequence[str]) -> list[Feature]:
    """Cluster the rows of a matrix by k-means at several sizes, and make each cluster a feature.

    A cluster has the name of the row that is nearest to its centre, and its `typical` rows are the
    few nearest. The clusters do not depend on the order of the rows. A row that is not finite
    belongs to no cluster.
    """
    rows = np.flatnonzero(np.isfinite(vectors).all(axis=1))
    if len(rows) < _COUNTS[0] * _AVERAGE_ITEMS:
        return []
    # Of equal rows, the one whose name comes first stands for all.
    rows = np.array(sorted(rows.tolist(), key=names.__getitem__))
    firsts, copies = _distinct(vectors[rows])
    points = _bounded(vectors[rows[firsts]])
    features: dict[bytes, Feature] = {}  # by their members, as two sizes can find the same cluster
    for members in _clusters(points, np.bincount(copies)):
        values = np.zeros(len(vectors), dtype=bool)
        values[rows] = members[copies]
        if min(values.sum(), len(rows) - values.sum()) < FEWEST_ITEMS:
            continue
        own = points[members]
        distances = np.linalg.norm(own - own.mean(axis=0), axis=1)
        nearest = np.argsort(distances, kind="stable")[:_TYPICAL_ITEMS]
        typical = rows[firsts[members][nearest]].tolist()
        features[np.packbits(values).tobytes()] = _Cluster(
            names[typical[0]],
            "cluster",
            values,
            remark="items like this one",
            typical=dict(zip(typical, distances[nearest].tolist(), strict=True)),
        )
    return list(features.values())


def quoted(text: str) -> str:
    """A text as the name of a cluster: on one line, in quotes, and cut short if it is long."""
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= _LONGEST_QUOTE else f'"{line[: _LONGEST_QUOTE - 1]}…"'


def _distinct(matrix: Array) -> tuple[Array, Array]:
    """The first of each distinct row, in an order set by their contents, and which each row is."""
    matrix = np.ascontiguousarray(matrix)
    rows = matrix.view(f"V{matrix[0].nbytes}").ravel()
    return np.unique(rows, return_index=True, return_inverse=True)[1:]


def _bounded(matrix: Array) -> Array:
    """Centre the rows, and scale them by their median length, so that none can swamp the rest."""
    points = matrix.astype(float) / 4  # so that no difference overflows
    points -= np.median(points, axis=0)
    unit = np.median(np.abs(points).max(axis=1)) or 1.0
    with np.errstate(over="ignore"):
        points = np.clip(points / unit, -1e100, 1e100)
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    scales = np.maximum(np.median(lengths) or 1.0, lengths / _FARTHEST)
    return (points / scales).astype(np.float32)


def _clusters(points: Array, copies: Array) -> Iterator[Array]:
    """A mask of the points in each cluster. Each point stands for a number of `copies`."""
    from sklearn.cluster import KMeans  # scikit-learn is slow to import
    from sklearn.exceptions import ConvergenceWarning

    items = int(copies.sum())
    most = min(items // _AVERAGE_ITEMS, most_features(items) // 2, len(points))
    fitted = np.random.default_rng(0).permutation(len(points))[:_FITTED_ROWS]
    for count in sorted({min(count, most) for count in _COUNTS}):
        check_stop()
        # On several threads, scikit-learn adds in an order that differs from run to run.
        with threadpool_limits(1, user_api="openmp"), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # for points that nearly coincide
            means = KMeans(count, n_init=1, max_iter=_ITERATIONS, random_state=0)
            labels = means.fit(points[fitted], sample_weight=copies[fitted]).predict(points)
        yield from (labels == label for label in range(count))
