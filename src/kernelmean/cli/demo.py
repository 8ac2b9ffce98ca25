"""kernelmean demo."""

from pathlib import Path
from typing import Annotated

import typer

from kernelmean.cli.console import command, say

_BAD_SHARE = 0.05


def demo(
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write the first comparison's page.")
    ] = None,
) -> None:
    """Show both jobs on data sets that scikit-learn ships."""
    with command():
        import numpy as np
        from sklearn.datasets import load_breast_cancer

        from kernelmean.cli.demo_propagation import propagation_demo
        from kernelmean.comparison.api import compare_sources
        from kernelmean.comparison.inputs.source import Source
        from kernelmean.data.table.frame import Column, Frame
        from kernelmean.io.writing import check_writable

        if report:
            check_writable(report)
        data = load_breast_cancer()
        order = np.random.default_rng(0).permutation(len(data.target))
        measures = zip(data.feature_names[:10], data.data.T, strict=False)
        table = Source(
            "", Frame({str(name): Column("number", values) for name, values in measures})
        )

        say("1. A real difference: cell nuclei of benign and malignant tumours")
        say("   (Wisconsin breast cancer data, by Wolberg, Street and Mangasarian).")
        say()
        kinds = {"benign": 1, "malignant": 0}
        tumours = [table.take(order[data.target[order] == k], name) for name, k in kinds.items()]
        first = compare_sources(tumours, rng=0)
        _show(first)

        halves = [
            table.take(order[order % 2 == k], name)
            for k, name in enumerate(("odd rows", "even rows"))
        ]
        bad = int(_BAD_SHARE * len(halves[1].sample))
        for column in halves[1].sample.columns.values():
            column.values[:bad] *= 10
        say("2. Only bad rows: the odd and the even rows of the same data,")
        say(f"   with {bad} of the even ones made ten times too large.")
        say()
        _show(compare_sources(halves, contamination=_BAD_SHARE, rng=0))

        propagation_demo()
        if report:
            first.to_html(report)
            say()
            say(f"The first comparison, with pictures: {report}")


def _show(result: object) -> None:
    for line in [*str(result).splitlines(), ""]:
        say(line)
