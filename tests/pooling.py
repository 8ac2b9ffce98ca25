"""Shorthand for the internal objects that the tests of estimators and designs start from."""

from kernelmean.design.arguments import design_for
from kernelmean.embedding.samples import Samples


def pool(x, y, kernel=None, **options):
    return Samples.of({"x": x, "y": y}, kernel, **options)


def relabel(samples, count, rng, **design):
    return design_for(samples, **design).relabellings(samples, count, rng)
