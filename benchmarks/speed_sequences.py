"""Gram matrices on strings and time series, against strkernels and tslearn.

The data are the splice junctions of Towell, Noordewier and Shavlik, Arabidopsis chloroplast
proteins from Biopython's examples, and GunPoint from the UCR archive.
"""

import numpy as np
from harness import Row, best_time

from kernelmean.core.config import thread_count
from kernelmean.io.items.sequences import read_fasta
from kernelmean.io.items.series import read_ts
from kernelmean.kernels import GlobalAlignment, Subsequence


def _subsequence(work, strings, length, target):
    from strkernels import SubsequenceStringKernel

    strings, kernel = np.array(strings), Subsequence(length, 0.8)
    peer = SubsequenceStringKernel(normalizer=None, maxlen=length, ssk_lambda=0.8)
    ours, gram = best_time(lambda: kernel(strings))
    few = strings[:4]
    theirs, total = best_time(lambda: peer(strings, strings), warm_up=lambda: peer(few, few))
    # strkernels adds up the lengths from 1, which its recurrence passes through anyway.
    shorter = sum(Subsequence(n, 0.8)(strings) for n in range(1, length))
    np.testing.assert_allclose(gram + shorter, total, rtol=1e-9)
    return Row(f"`Subsequence`, {len(strings):,} {work}", "strkernels", ours, theirs, target)


def _alignment(work, series, target):
    from tslearn.metrics import cdist_gak

    kernel = GlobalAlignment().fit(series)

    def peer(sample):
        return cdist_gak(sample, sigma=kernel.bandwidth, n_jobs=thread_count())

    ours, gram = best_time(lambda: kernel(series))
    theirs, expected = best_time(lambda: peer(series), warm_up=lambda: peer(series[:3]))
    np.testing.assert_allclose(gram, expected, rtol=1e-8)
    return Row(f"`GlobalAlignment`, {len(series)} {work}", "tslearn", ours, theirs, target)


def subsequence_on_dna(data):
    lines = (data / "sequences/splice.data").read_text().splitlines()
    strings = [line.split(",")[2].strip() for line in lines[:1000]]
    return _subsequence("DNA strings of 60 letters, length 3", strings, 3, 500)


def subsequence_on_proteins(data):
    strings = read_fasta(data / "sequences/NC_000932.faa").items
    return _subsequence("proteins, length 5", strings, 5, 15)


def alignment_on_gunpoint(data):
    series = np.array(read_ts(data / "series/GunPoint_TEST.ts").items)
    return _alignment("GunPoint series", series, 3)


def alignment_at_500_steps(data):
    walks = np.random.default_rng(0).normal(size=(40, 500, 1)).cumsum(axis=1)
    return _alignment("random walks of 500 steps", walks, 20)


ROWS = [subsequence_on_dna, subsequence_on_proteins, alignment_on_gunpoint, alignment_at_500_steps]
