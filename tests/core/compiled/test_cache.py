"""The cache of compiled code. Compiling the same function again stands for a new process."""

import importlib
import shutil
import sys
from pathlib import Path

import numba
import pytest

import kernelmean as km
from kernelmean.core.compiled import cache
from kernelmean.core.compiled.jit import jit


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Add 1 to a constant in compiled code. Return the sum, and whether the cache was used."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "loops.py").write_text("def add(x):\n    return x + CONSTANT\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("loops")

    def run(constant=1):
        module.CONSTANT = constant
        add = jit(module.add)
        return add(1), bool(add.stats.cache_hits)

    yield run
    del sys.modules["loops"]


def test_a_change_outside_the_function_s_file_is_noticed(run, monkeypatch):
    assert [run(), run()] == [(2, False), (2, True)]
    monkeypatch.setattr(cache, "_KEY", b"another release")
    assert [run(5), run(5)] == [(6, False), (6, True)]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda old: b"",
        lambda old: old[: len(old) // 2],
        lambda old: old[: len(old) // 2] + bytes(40) + old[len(old) // 2 + 40 :],
    ],
    ids=["empty", "cut", "overwritten"],
)
def test_a_damaged_cache_is_replaced(suffix, damage, run, tmp_path):
    run()
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [(2, False), (2, True)]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_files_that_cannot_be_read_or_written_do_no_harm(suffix, run, tmp_path):
    run()
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.unlink()
    file.mkdir()
    assert [run(), run()] == [(2, False), (2, False)]


def test_the_key_follows_the_version_and_the_compiled_source_only(tmp_path, monkeypatch):
    package = tmp_path / "kernelmean"
    shutil.copytree(Path(km.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))

    def changes_key(name):
        before = cache.source_key(package)
        (package / name).write_bytes((package / name).read_bytes() + b"\n")
        return cache.source_key(package) != before

    assert not changes_key("comparison/api.py")
    assert all(map(changes_key, ["core/compiled/jit.py", "core/compiled/lanes.py"]))
    assert changes_key("kernels/trees/fragments.py")
    before = cache.source_key(package)
    monkeypatch.setattr(cache, "version", lambda name: "99")
    assert cache.source_key(package) != before
