import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean.data.sample import as_sample
from kernelmean.kernels import Normal, Ranking, Tree, check_kernel
from kernelmean.kernels.default import _domains, default_kernel, other_defaults

SAMPLES = {
    "scalars": ("Gaussian", [1, 2.5, 4]),
    "vectors": ("Gaussian", [[1, 2], [3, 4], [5, 7]]),
    "table": ("Table", pd.DataFrame({"a": [1.5, 2.0, 4.0], "b": ["u", "v", "u"]})),
    "labels": ("WordFrequencies", ["a", "b", ""]),
    "repeats": ("WordFrequencies", pd.Series(["1111", "11111", "111111"])),
    "tokens": ("WordFrequencies", [[], ["the", "cat"], ("a", "cat", "sat")]),
    "series": ("GlobalAlignment", np.arange(24.0).reshape(3, 4, 2)),
    "ragged series": ("GlobalAlignment", [np.ones((2, 2)), np.eye(3, 2), [[4, 5]]]),
    "trees": ("SubtreeFrequencies", [Tree("a"), Tree("a", ["b"]), Tree("b", ["a"])]),
    "tuples": ("SubtreeFrequencies", [("a", ("b", "c")), ("a", ("c", "b")), ("a", "b")]),
    "graphs": ("WeisfeilerLehman", [nx.path_graph(3), nx.cycle_graph(4), nx.empty_graph(2)]),
    "matrices": ("WeisfeilerLehman", [(1 - np.eye(n), ["C"] * n) for n in (2, 3, 4)]),
    "rankings": ("Mallows", [Ranking(list(order)) for order in ("abc", "bca", "cba")]),
    "sets": ("FuzzyCrossProduct", [{1, 2}, {2, "a"}, set()]),
    "models": ("ProbabilityProduct", [Normal([mean], 1.0) for mean in (0, 1, 2)]),
}


@pytest.mark.parametrize(("name", "data"), SAMPLES.values(), ids=SAMPLES)
def test_the_default_is_normalised_and_tells_items_apart(name, data):
    sample = as_sample(data, "x")
    kernel = default_kernel(sample).fit(sample)
    assert name in repr(kernel)
    gram = kernel(sample)
    np.testing.assert_allclose(np.diag(gram), 1)
    assert gram[np.triu_indices(3, 1)].max() < 1 - 1e-6
    for member in [kernel, *other_defaults(sample)]:
        assert member.bounds is not None
        check_kernel(member, sample)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[1, 2], [1, 2, 3]], "different lengths.*GlobalAlignment.*MeanMap.*Kendall"),
        ([np.ones(2), np.ones(3)], "different lengths"),
        ([object(), object()], "no default kernel for .*object.*Function"),
        ([{"a": 1}], "no default kernel for .*dict"),
        ([None, 1.0, 2.0], "Gaussian needs .* None at row 0"),
        (["n/a", 1.0], "Gaussian needs .* 'n/a' at row 0"),
        ([[1, 2], [3, "x"]], "Gaussian needs .* 'x' at row 1, column 1"),
        ([[1, None], [3, 4]], "Gaussian needs .* None at row 0, column 1"),
        ([np.nan, np.nan, "text"], "needs strings .* row 0 of x"),
    ],
)
def test_unclear_or_spoiled_data_is_explained(data, message):
    with pytest.raises(km.InputError, match=message):
        km.mmd(data, data)


def test_arrays_import_no_other_domain():
    script = (
        "import sys, numpy; from kernelmean.kernels.default import *;"
        "default_kernel(numpy.ones(3)), other_defaults(numpy.ones(3)); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "kernelmean.kernels.default" in modules
    domains = {"strings", "series", "trees", "graphs", "rankings"}
    assert not {f"kernelmean.kernels.{domain}" for domain in domains}.intersection(modules)


def test_a_new_domain_needs_only_its_own_folder(tmp_path, monkeypatch, request):
    (tmp_path / "intervals").mkdir()
    (tmp_path / "intervals/__init__.py").touch()
    (tmp_path / "intervals/defaults.py").write_text(
        "from kernelmean.kernels import Delta, default\n"
        "DOMAIN = default.Domain(lambda _: Delta(), is_item=lambda item: type(item) is range)\n"
    )
    monkeypatch.setattr(km.kernels, "__path__", [*km.kernels.__path__, str(tmp_path)])
    _domains.cache_clear()
    request.addfinalizer(_domains.cache_clear)
    assert km.mmd([range(2)], [range(3)]) == pytest.approx(2**0.5)
