"""The peak memory of reading FASTA and FASTQ, in bytes for each letter of the sequences."""

import gzip
import tempfile
from pathlib import Path

import numpy as np
from harness import Row, cpu_time, machine, parser, peak_memory, print_table

import kernelmean as km

LETTERS, WIDTH, TARGET = 40_000_000, 60, 4


def write_sequences(path, letters, length):
    """Write random DNA in records of one length. FASTA is wrapped, and FASTQ is not."""
    rng, bases = np.random.default_rng(0), np.frombuffer(b"ACGT", np.uint8)
    text = bases[rng.integers(4, size=letters, dtype=np.uint8)].tobytes()
    with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
        for start in range(0, letters, length):
            title, own = b"SRR1234567.%d" % (start // length), text[start : start + length]
            if ".fastq" in path.name:
                file.write(b"@%s\n%s\n+\n%s\n" % (title, own, b"I" * len(own)))
            else:
                lines = (own[i : i + WIDTH] for i in range(0, len(own), WIDTH))
                file.write(b">%s\n%s\n" % (title, b"\n".join(lines)))


def as_the_command(path):
    from kernelmean.comparison.inputs.sources import read_sources
    from kernelmean.io.contents import Wanted
    from kernelmean.io.options import ReadOptions

    return read_sources([path], Wanted(), ReadOptions())


def _read(path, by_command):
    return cpu_time(as_the_command if by_command else km.read, path)[0]


def measure(name, length, letters=LETTERS):
    """For `km.read` and for the command's reader: the bytes a letter, and the processor seconds.

    The bytes are the growth of the peak resident memory, over that of a process that reads one
    short record.
    """
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, f"small.{name}"), Path(folder, f"large.{name}")
        write_sequences(small, 100, 100)
        write_sequences(large, letters, length)
        found = []
        for by_command in False, True:
            base = peak_memory(_read, small, by_command)[0]
            peak, seconds = peak_memory(_read, large, by_command)
            found.append(((peak - base) * 1e6 / letters, seconds))
    return found


def _row(name, length, letters):
    (own, seconds), (command, _) = measure(name, length, letters)
    work = f"reading .{name}, records of {length:,} letters (bytes a letter, not seconds)"
    note = f"`km.read` {own:.1f}, the command {command:.1f}; {letters:,} letters in {seconds:.1f} s"
    return Row(work, "the letters, at 1 byte each", max(own, command), 1.0, 1 / TARGET, note)


def short_fasta(data, letters=LETTERS):
    return _row("fasta", 100, letters)


def long_fasta(data, letters=LETTERS):
    return _row("fasta", letters // 4, letters)


def short_gzipped_fastq(data, letters=LETTERS):
    return _row("fastq.gz", 100, letters)


def long_gzipped_fastq(data, letters=LETTERS):
    return _row("fastq.gz", letters // 4, letters)


ROWS = [short_fasta, long_fasta, short_gzipped_fastq, long_gzipped_fastq]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--letters", type=int, default=LETTERS)
    options = arguments.parse_args()
    print(machine(), end="\n\n")
    rows = (function(options.data, options.letters) for function in ROWS)
    print_table(
        ["Work", "Bytes a letter", "Note"], ((r.work, f"{r.ours:.1f}", r.note) for r in rows)
    )


if __name__ == "__main__":
    main()
