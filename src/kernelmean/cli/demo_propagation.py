"""The propagation example of `kernelmean demo`."""

from kernelmean.cli.console import say, show_table

_LABELS_EACH = 5


def propagation_demo() -> None:
    """Label a few handwritten digits, and infer the rest from which images look alike."""
    import numpy as np
    from sklearn.datasets import load_digits

    from kernelmean.embedding.distributions import Distributions
    from kernelmean.propagation.api import propagate
    from kernelmean.propagation.graph.hypergraph import Hypergraph

    images, digits = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(digits))
    known = np.concatenate([order[digits[order] == digit][:_LABELS_EACH] for digit in range(10)])
    labels = Distributions.from_classes(digits[known], index=known)
    result = propagate(Hypergraph.from_neighbors(images), labels, rng=0)

    rest = np.flatnonzero(~result.labelled)
    shares = result.distributions.probabilities()[rest]
    say(f"3. Propagation: {_LABELS_EACH} labels for each handwritten digit")
    say("   (data by Alpaydin and Kaynak). Each image shares a group with the 10 most like it.")
    say()
    say(result.summary()[0])
    right = np.mean(shares.argmax(axis=1) == digits[rest])
    say(f"The likeliest digit is right for {right:.1%} of the other {len(rest):,} images.")
    say("Each gets a whole distribution, so doubt shows:")
    say()
    by_doubt = np.argsort(-shares.max(axis=1), kind="stable")
    rows = []
    for i in by_doubt[[0, len(rest) * 9 // 10, -1]]:
        best = ", ".join(f"{digit}: {shares[i, digit]:.0%}" for digit in np.argsort(-shares[i])[:3])
        rows.append([str(rest[i]), str(digits[rest[i]]), best])
    show_table(["image", "true digit", "likeliest digits"], rows, right=(0, 1))
