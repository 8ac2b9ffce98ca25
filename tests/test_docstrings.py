"""The examples in the docstrings of the public interface run and print what they show."""

import doctest
import inspect

import numpy as np
import pytest

import kernelmean as km

EXPORTS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (km, km.kernels)
    for name in module.__all__
}
every_export = pytest.mark.parametrize("name", EXPORTS)


def public_members(export):
    """The public methods and properties of a class, with those inherited from our own classes."""
    if not inspect.isclass(export):
        return {}
    return {
        attribute.name: getattr(export, attribute.name)
        for attribute in inspect.classify_class_attrs(export)
        if attribute.defining_class.__module__.startswith("kernelmean.")
        and attribute.kind != "data"
        and (attribute.name == "__call__" or not attribute.name.startswith("_"))
    }


@every_export
@pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export = EXPORTS[name]
    members = {f"{name}.{key}": member for key, member in public_members(export).items()}
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    failures = []
    for label, documented in {name: export, **members}.items():
        names = {"np": np, "km": km, "kernels": km.kernels}
        examples = doctest.DocTestParser().get_doctest(
            documented.__doc__ or "", names, label, "", 0
        )
        runner.run(examples, out=failures.append)
    assert not failures, "".join(failures)
