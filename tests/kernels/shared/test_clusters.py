import numpy as np
import pytest

from kernelmean.kernels.shared.clusters import cluster_features, quoted


@pytest.fixture
def vectors(rng):
    """Rows 0 to 19 are a small cluster, away from the rest."""
    vectors = rng.normal(size=(200, 8))
    vectors[:20] = 0.3 * vectors[:20] + 4
    return vectors


def described(vectors, names):
    return [
        (own.name, sorted(names[own.values]), names[list(own.typical)].tolist())
        for own in cluster_features(vectors, names.tolist())
    ]


def test_a_cluster_is_named_by_the_row_nearest_to_its_centre(vectors):
    features = cluster_features(vectors, [str(row) for row in range(200)])
    [found] = [own for own in features if np.array_equal(own.values, np.arange(200) < 20)]
    nearest = np.argsort(np.linalg.norm(vectors[:20] - vectors[:20].mean(axis=0), axis=1))
    assert list(found.typical) == nearest[:5].tolist()
    assert (found.name, found.kind) == (str(nearest[0]), "cluster")


def test_the_order_of_the_rows_does_not_matter(vectors, rng):
    vectors[100:] = vectors[:100]
    names, order = np.arange(200).astype(str), rng.permutation(200)
    assert described(vectors, names) == described(vectors[order], names[order])


def test_wild_and_missing_rows_do_not_spoil_the_clusters(vectors):
    vectors[197:] = [[1e308], [-1e308], [np.nan]]
    features = cluster_features(vectors, [""] * 200)
    assert any(np.array_equal(own.values, np.arange(200) < 20) for own in features)
    assert not any(own.values[199] for own in features)


def test_few_rows_or_equal_rows_have_no_clusters(vectors):
    assert cluster_features(vectors[:19], [""] * 19) == []
    assert cluster_features(np.ones((100, 3)), [""] * 100) == []


def test_a_quoted_text_is_one_short_line():
    assert quoted("my\n card") == '"my card"'
    assert len(quoted("word " * 100)) == 82
