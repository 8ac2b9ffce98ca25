import numpy as np
import pytest

from kernelmean.report.prediction_table import _rounded


@pytest.mark.parametrize("digits", [3, 4, 12])
def test_numbers_are_written_as_their_rounded_floats_are(rng, digits):
    powers = 10.0 ** np.r_[-323:-295, -20:20, 300]
    factors = [0, 1, -1, 0.9996, 1 - 1e-13, *rng.normal(size=20)]
    values = np.outer(powers, factors).ravel()
    assert _rounded(values, digits) == [str(float(f"{own:.{digits}g}")) for own in values]
