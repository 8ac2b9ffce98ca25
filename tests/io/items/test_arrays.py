import numpy as np
import pytest

from kernelmean import InputError
from kernelmean.io.items.arrays import read_npy


@pytest.fixture
def path(tmp_path):
    return tmp_path / "array.npy"


@pytest.mark.parametrize(
    "array",
    [
        np.arange(4),
        np.array(["ab", "é"]),
        np.asfortranarray(np.arange(6, dtype=">f4").reshape(2, 3)),
        np.array([[1, np.nan]]),
        np.ones((2, 3, 4), dtype=bool),
    ],
)
def test_it_gives_back_what_was_saved(path, array):
    np.save(path, array)
    np.testing.assert_array_equal(read_npy(path).items, array)


def test_series_lose_their_padding(path):
    np.save(path, np.array([[1, 2, np.nan], [1, np.nan, 3], [np.nan] * 3])[:, :, None])
    assert [len(series) for series in read_npy(path).items] == [2, 3, 3]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}]), "pickled objects"),
        (np.array([1j]), "complex128"),
        (np.array(1.0), "shape"),
        (np.ones((0, 3)), "shape"),
        (np.ones((1, 1, 1, 1, 1)), "shape"),
    ],
)
def test_other_arrays_are_refused(path, array, message):
    np.save(path, array)
    with pytest.raises(InputError, match=message):
        read_npy(path)


def test_a_header_cannot_claim_more_than_the_file_holds(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="8,000,000,000,000 bytes"):
        read_npy(path)


def test_a_file_cut_anywhere_is_refused(path):
    np.save(path, np.ones(2))
    content = path.read_bytes()
    for size in range(len(content)):
        path.write_bytes(content[:size])
        with pytest.raises(InputError):
            read_npy(path)
