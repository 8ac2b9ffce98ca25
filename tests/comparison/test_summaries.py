import pandas as pd

import kernelmean as km
from kernelmean.data.scaling import robust_scales


def test_each_column_is_summarised_once_pooled_and_once_in_each_sample(rng, monkeypatch):
    sizes = []

    def counting(block):
        sizes.extend(map(len, block.values))
        return robust_scales(block)

    monkeypatch.setattr("kernelmean.data.table.frame.robust_scales", counting)
    x, y = (pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd")) for rows in (60, 70))
    km.compare(x, y, rng=0)
    assert sorted(sizes) == [60] * 4 + [70] * 4 + [130] * 4
