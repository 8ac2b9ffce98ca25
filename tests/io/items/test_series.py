import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelmean import InputError, KernelMeanWarning
from kernelmean.io.items.series import read_series, read_ts

HEADER = "@problemName p\n@classLabel true a B\n@data\n"
SERIES = st.lists(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=5), min_size=1, max_size=4)
ENDS = st.sampled_from(["\n", "\r\n", "\n\n"])


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    path = tmp_path_factory.mktemp("series") / "file"

    def write(text):
        path.write_bytes(text.encode())
        return path

    return write


def values(found):
    return [series.T.tolist() for series in found.items]


@given(SERIES, ENDS, st.integers(1, 3), st.sampled_from(["", ",?", ",NaN,NaN"]))
def test_ts_gives_back_what_was_written(write, series, end, channels, padding):
    lines = [(",".join(map(repr, steps)) + padding + ":") * channels + "B" for steps in series]
    found = read_ts(write("\ufeff# note\n" + HEADER.upper() + end.join(lines)))
    assert values(found) == [[steps] * channels for steps in series]
    assert found.classes == ["B"] * len(series)


@given(SERIES, ENDS, st.sampled_from(["\t", ",", ", ", ";", "   "]), st.booleans(), st.booleans())
def test_ucr_gives_back_what_was_written(write, series, end, separator, padded, titled):
    rows = [
        ["2.0e+00", *map(repr, steps), *["NaN"] * padded * (5 - len(steps))] for steps in series
    ]
    text = end.join(map(separator.join, [["class", "t0", "t1"]] * titled + rows))
    found = read_series(write(text.replace(".", ",") if separator == ";" else text))
    assert values(found) == [[steps] for steps in series]
    assert found.classes == ["2"] * len(series)


def test_files_without_classes(write):
    for read, text in [
        (read_ts, "@classLabel false\n@data\n0.5,2"),
        (read_ts, "@targetLabel true\n@data\n0.5,2:7.5"),
        (read_series, "0.5,2"),
    ]:
        found = read(write(text))
        assert (values(found), found.classes) == ([[[0.5, 2]]], None)


def test_numbered_steps_are_a_title(write):
    found = read_series(write('label,0,1,2\n"up",0,1,2\n,,,\n'))
    assert (values(found), found.classes) == ([[[0, 1, 2]]], ["up"])
    assert len(read_series(write("0,1,2,3,4,5,6,7,8,9\n" + ",".join("1" * 10))).items) == 1


def test_gaps_are_interpolated_with_a_warning(write):
    with pytest.warns(KernelMeanWarning, match="1 series .* line 5"):
        found = read_ts(write(HEADER + "1,2:3,4:a\n1,?,3,?:5,6,7,?:a\n"))
    assert values(found)[1] == [[1, 2, 3], [5, 6, 7]]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_ts, HEADER + "1,2:a\n1,x:a", "line 5: 'x', at step 2"),
        (read_ts, HEADER + "1,2:c", "line 4: .* one of the classes"),
        (read_ts, HEADER + "1,2:a\n1,2", "line 5: the line must end"),
        (read_ts, HEADER + "1,2:a\n1,2:3,4:a", "line 5: 2 channels, not 1"),
        (read_ts, HEADER + "1,2:3:a", "line 4: 1 step, but the first channel has 2"),
        (read_ts, "@equalLength true\n@seriesLength 3\n" + HEADER + "1,2:a", "line 6: 2 steps"),
        (read_ts, HEADER + "?,?:a", "line 4: .* no values"),
        (read_ts, HEADER, "no series"),
        (read_ts, "@timeStamps true\n" + HEADER, "line 1: time stamps"),
        (read_ts, "@classLabel\n@data\n1", "line 1: .* true or false"),
        (read_ts, "@data\n1,2:a", "line 1: @classLabel"),
        (read_ts, "1,2:a", "line 1: expected an '@' line"),
        (read_series, "1\t2\t3\n\n1\t2\toops", "line 3: 'oops', at step 2"),
        (read_series, "1\t0,5\n1\t0.5", "line 1: '0,5'"),
        (read_series, "1\n2\n", "line 1: .* no values"),
    ],
)
def test_a_malformed_file_gets_its_line(write, read, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text))


@pytest.mark.filterwarnings("ignore:Missing steps")
@given(st.text('12.a?,;:@"\t \n', max_size=25))
def test_any_text_is_read_or_refused(write, text):
    for read, start in [(read_ts, HEADER), (read_ts, ""), (read_series, "")]:
        try:
            found = read(write(start + text))
        except InputError:
            continue
        assert all(series.size and np.isfinite(series).all() for series in found.items)


def test_real_files(data):
    ts = read_ts(data / "series/GunPoint_TRAIN.ts")
    tsv = read_series(data / "series/GunPoint_TRAIN.tsv")
    assert (values(ts), ts.classes) == (values(tsv), tsv.classes)
    shapes = [series.shape for series in read_ts(data / "series/JapaneseVowels_TEST.ts").items]
    assert (len(shapes), min(shapes), max(shapes)) == (370, (7, 12), (29, 12))
