"""The docstrings of the public interface are complete, and their examples print what they show."""

import doctest
import inspect
import re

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


def sections(documented):
    """The text under each heading of a Google-style docstring. An inherited one does not count."""
    text = inspect.cleandoc(documented.__doc__ or "")
    return dict(re.findall(r"^(\w+):\n((?:(?:    .*)?(?:\n|$))+)", text, re.MULTILINE))


def entries(section):
    """The names that a section describes. One entry may list several, as in "x, y: ..."."""
    lists = re.findall(r"^    (\**\w+(?:, \w+)*):", section, re.MULTILINE)
    return {name.strip(" *") for names in lists for name in names.split(",")}


def parameters(export):
    if inspect.isclass(export) and issubclass(export, Exception):
        return set()
    return {name for name in inspect.signature(export).parameters if not name.startswith("_")}


@pytest.mark.parametrize("name", [name for name in EXPORTS if callable(EXPORTS[name])])
def test_the_parameters_the_result_and_an_example_are_documented(name):
    export = EXPORTS[name]
    found = sections(export)
    arguments, attributes = (entries(found.get(key, "")) for key in ("Args", "Attributes"))
    assert parameters(export) - arguments - attributes == set(), "not documented"
    assert arguments - parameters(export) == set(), "documented, but not parameters"
    assert ">>>" in found.get("Examples", "")
    if not inspect.isclass(export) and export.__annotations__["return"] not in (None, "None"):
        assert found.keys() & {"Returns", "Yields"}
