"""The command `kernelmean demo`, which uses only the public interface."""

import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import kernelmean as km
from kernelmean.cli.console import claim_outputs, command, say, show_table
from kernelmean.core.types import Array

_BAD_SHARE, _LABELS_EACH = 0.05, 5


def demo(
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write the first comparison's page.")
    ] = None,
) -> None:
    """Show the three jobs on data sets that scikit-learn ships."""
    with command():
        claim_outputs({"--report": report})
        first = comparison_demo()
        monitoring_demo()
        propagation_demo()
        if report:
            first.to_html(report)
            say()
            say(f"The first comparison, with pictures: {report}")


def comparison_demo() -> "km.Comparison":
    """Show a real difference, which is returned, and one that is due to bad rows."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    order = np.random.default_rng(0).permutation(len(data.target))
    table, benign = data.data[order, :10], data.target[order] == 1

    def show(tables: dict[str, Array], contamination: float) -> km.Comparison:
        with tempfile.TemporaryDirectory() as folder:  # samples take the names of their files
            x, y = (Path(folder, name) for name in tables)
            for path in x, y:
                header = ",".join(data.feature_names[:10])
                np.savetxt(path, tables[path.name], "%s", ",", header=header, comments="")
            result = km.compare(x, y, contamination=contamination, rng=0)
        for line in ["", *str(result).splitlines(), ""]:
            say(line)
        return result

    say("1. A real difference: cell nuclei of benign and malignant tumours")
    say("   (Wisconsin breast cancer data, by Wolberg, Street and Mangasarian).")
    first = show({"benign": table[benign], "malignant": table[~benign]}, 0.01)

    odd, even = table[order % 2 == 0], table[order % 2 == 1]  # rows are counted from 1
    bad = int(_BAD_SHARE * len(even))
    even[:bad] *= 10
    say("2. Only bad rows: the odd and the even rows of the same data,")
    say(f"   with {bad} of the even ones made ten times too large.")
    show({"odd rows": odd, "even rows": even}, _BAD_SHARE)
    return first


def monitoring_demo() -> None:
    """Learn from batches whose mix of tumours varies, then check a sound one and a faulty one."""
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    data, rng = load_breast_cancer(), np.random.default_rng(0)
    table = pl.DataFrame(data.data[:, :10], schema=list(data.feature_names[:10]))

    def batch() -> pl.DataFrame:
        odds = np.where(data.target == 1, rng.uniform(0.5, 2), 1)
        return table[rng.choice(len(table), 100, replace=False, p=odds / odds.sum())]

    monitor = km.Monitor.learn([batch() for _ in range(30)])
    lost = pl.when(pl.int_range(pl.len()) % 5 > 0).then("mean area")
    say("3. Monitoring: 30 batches of 100 tumours, in which the share of benign ones varies.")
    say("   Two more are checked. In the second, a fifth of the areas are lost.")
    for check in monitor.scan({"Monday": batch(), "Tuesday": batch().with_columns(lost)}).checks:
        for line in ["", *str(check).splitlines()]:
            say(line)
    say()


def propagation_demo() -> None:
    """Label a few handwritten digits, and infer the rest from which images look alike."""
    from sklearn.datasets import load_digits

    images, digits = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(digits))
    known = np.concatenate([order[digits[order] == digit][:_LABELS_EACH] for digit in range(10)])
    labels = km.Distributions.from_classes(digits[known], index=known)
    result = km.propagate(km.Hypergraph.from_neighbors(images), labels, rng=0)

    rest = np.flatnonzero(~result.labelled)
    shares = result.distributions.probabilities()[rest]
    say(f"4. Propagation: {_LABELS_EACH} labels for each handwritten digit")
    say("   (data by Alpaydin and Kaynak). Each image shares a group with the 10 most like it.")
    say()
    say(result.summary()[0])
    right = np.mean(shares.argmax(axis=1) == digits[rest])
    say(f"The likeliest digit is right for {right:.1%} of the other {len(rest):,} images.")
    say("Each gets a whole distribution, which shows how certain the prediction is:")
    say()
    by_doubt = np.argsort(-shares.max(axis=1), kind="stable")
    rows = []
    for i in by_doubt[[0, len(rest) * 9 // 10, -1]]:
        best = ", ".join(f"{digit}: {shares[i, digit]:.0%}" for digit in np.argsort(-shares[i])[:3])
        rows.append([str(rest[i]), str(digits[rest[i]]), best])
    show_table(["image", "true digit", "likeliest digits"], rows, right=(0, 1))
