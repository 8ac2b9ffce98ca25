import gzip
import textwrap
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelmean import InputError
from kernelmean.io.items.sequences import read_fasta, read_fastq, read_strings


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sequences")

    def write(text, name="file"):
        (folder / name).write_bytes((gzip.compress if ".gz" in name else bytes)(text.encode()))
        return folder / name

    return write


@given(
    sequences=st.lists(st.text("ACGTN*", max_size=30), min_size=1, max_size=4),
    width=st.integers(1, 40),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \n"]),
    start=st.sampled_from(["", "\ufeff", "\n\n"]),
    case=st.sampled_from([str.lower, str.upper]),
    name=st.sampled_from(["file", "file.gz"]),
)
def test_layout_changes_nothing(write, sequences, width, end, start, case, name):
    fasta, fastq = [], []
    for i, sequence in enumerate(sequences):
        lines = textwrap.wrap(case(sequence), width)
        fasta += [f">r{i} a title", *lines]
        fastq += [f"@r{i} a title", *lines, "+", *(["@" * len(line) for line in lines] or [""])]
    for read, lines in [(read_fasta, fasta), (read_fastq, fastq)]:
        found = read(write(start + end.join(lines) + end, name))
        assert found.items == sequences
        assert found.ids == [f"r{i}" for i in range(len(sequences))]


def test_fasta_comments_are_skipped(write):
    assert read_fasta(write("; a note\n>a\nAC\n;another\nGT")).items == ["ACGT"]


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_fasta, "\nACGT\n>a\nAC\n", "line 2: a FASTA record starts with '>'"),
        (read_fasta, ">a 1\nAC\n\nGT>b\nAC\n", "line 4: '>'"),
        (read_fasta, ">a\n1 ACGT\n", "line 2: '1'"),
        (read_fasta, " \n", "is empty"),
        (read_fasta, ";note\n", "only comments"),
        (read_fastq, ">a\nAC\n", "line 1: a FASTQ record starts with '@'"),
        (read_fastq, "\n@a\nAC\n+\nI\n", "line 2: .* cut short"),
        (read_fastq, "@a\nAC\n+\nII\n@b\nAC\n", "line 5: .* cut short"),
        (read_fastq, "@a\nAC\n+\nII\n@b", "line 5: .* cut short"),
        (read_fastq, "@a\nAC\n+\nII\n@b\nAC\nII\n@c\nAC\n+\nIIIIIIII\n", "line 5: .*'@'"),
        (read_strings, "", "is empty"),
    ],
)
def test_a_malformed_file_gets_its_line(write, read, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text))


@given(st.text(">@+AC1 \n\r", max_size=30))
def test_any_text_is_read_or_refused(write, text):
    for read in read_fasta, read_fastq:
        try:
            found = read(write(text))
        except InputError:
            continue
        assert len(found.items) == len(found.ids) > 0
        assert set("".join(found.items)) <= set("AC")


def test_lines_keep_their_case_unless_they_are_dna(write):
    assert read_strings(write("\ufeffThe cat \r\n\r\nsat, é")).items == ["The cat", "sat, é"]
    assert read_strings(write("acgtn\nACgt\n")).items == ["ACGTN", "ACGT"]


@pytest.mark.parametrize(
    ("name", "count"),
    [("globins45.fa", 45), ("ls_orchid.fasta", 94), ("NC_000932.faa", 85), ("balAcu1.fa", 3)],
)
def test_real_files(data, name, count):
    found = read_fasta(data / "sequences" / name)
    assert len(found.items) == len(set(found.ids)) == count
    assert all(sequence.isalpha() and sequence.isupper() for sequence in found.items)


@pytest.mark.parametrize("name", ["file", "file.gz"])
@pytest.mark.parametrize(
    ("read", "record"), [(read_fasta, ">a\n{0}\n"), (read_fastq, "@a\n{0}\n+\n{0}\n")]
)
def test_a_file_is_not_held_whole(write, monkeypatch, name, read, record):
    assert read(write(("\ufeff" + record.format("ac")) * 2, name)).items == ["AC", "AC"]
    path = write(record.format("acgt" * 2500) * 100, name)
    tracemalloc.start()
    found = read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * sum(map(len, found.items))
    monkeypatch.setattr("kernelmean.io.text.MOST_TEXT_BYTES", 10_000)
    with pytest.raises(InputError, match="over the limit"):
        read(path)


def test_a_fault_late_in_a_stream_is_explained(tmp_path):
    good = b"@a\nAC\n+\nII\n" * 2000
    (tmp_path / "bytes").write_bytes(good + b"@\xff\nAC\n+\nII\n")
    with pytest.raises(InputError, match="not UTF-8 text"):
        read_fastq(tmp_path / "bytes")
    (tmp_path / "cut.gz").write_bytes(gzip.compress(good)[:-12])
    with pytest.raises(InputError, match="Cannot read"):
        read_fastq(tmp_path / "cut.gz")
