"""Keeps compiled code on disk. A stale, damaged or unwritable cache only costs a compilation.

Numba's own cache looks at one function's file, so it misses a change to a function that this one
calls. It also trusts whatever it reads, and passes on any error from the disk.
"""

import hashlib
import pickle
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from numba.core.base import BaseContext
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps


def source_key(package: Path) -> bytes:
    """Hash the package's version and every file that has compiled code."""
    sources = (path.read_bytes() for path in sorted(package.rglob("*.py")) if path.is_file())
    compiled = [source for source in sources if b"kernelmean.core.compiled" in source]
    with suppress(PackageNotFoundError):  # a clone that is not installed has no version
        compiled.append(version("kernelmean").encode())
    return hashlib.sha256(b"".join(compiled)).digest()


_KEY = source_key(Path(__file__).parents[2])


def _checksum(code: bytes) -> bytes:
    return hashlib.sha256(_KEY + code).digest()


class _CheckedEntries(CompileResultCacheImpl):
    """Stores code with a checksum, which fails if the code or the package's source has changed."""

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return super().get_filename_base(f"checked-{fullname}", abiflags)  # not Numba's format

    def reduce(self, cres: CompileResult) -> tuple[bytes, bytes]:
        code = dumps(super().reduce(cres))
        return code, _checksum(code)

    def rebuild(
        self, target_context: BaseContext, payload: tuple[bytes, bytes]
    ) -> CompileResult | None:
        code, checksum = payload
        if checksum != _checksum(code):
            return None
        return super().rebuild(target_context, pickle.loads(code))


class CheckedCache(FunctionCache):
    """The cache of one function. When it loads nothing, Numba compiles and saves the result."""

    _impl_class = _CheckedEntries

    def load_overload(self, sig: object, target_context: BaseContext) -> CompileResult | None:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise any error
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: object, data: CompileResult) -> None:
        with suppress(Exception):  # saving reads the index, which may be damaged and read-only
            super().save_overload(sig, data)
