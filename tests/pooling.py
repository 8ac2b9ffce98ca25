"""Shorthand for the internal objects that the tests of estimators and designs start from."""

import numpy as np

from kernelmean.comparison.inputs.roles import Roles
from kernelmean.comparison.inputs.sources import sources_of
from kernelmean.comparison.inputs.study import Study
from kernelmean.design.arguments import design_for
from kernelmean.embedding.samples import Samples
from kernelmean.io.contents import Wanted


def pool(x, y, kernel=None, **options):
    return Samples.of({"x": x, "y": y}, kernel, **options)


def relabel(samples, count, rng, **design):
    return design_for(samples, **design).relabellings(samples, count, rng)


def study_of(x, y, kernel=None, *, groups=None, paired=False, run_length=None, **roles):
    sources, wanted = sources_of(x, y, Wanted())
    design = {"groups": groups, "paired": paired, "run_length": run_length, "roles": Roles(**roles)}
    return Study.of(sources, wanted, kernel, (0.01, 0.01), np.random.default_rng(0), **design)
