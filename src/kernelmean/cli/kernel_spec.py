"""Builds the kernel that --kernel describes. The text is parsed, and never run as code."""

import ast
import inspect
import operator
import re
from collections.abc import Mapping, Sequence

from kernelmean import kernels
from kernelmean.core.errors import InputError, listing
from kernelmean.kernels.base import Kernel

_LONGEST = 500
_NEED_PYTHON = ("Kernel", "Function", "Precomputed", "Encoded")
_EXAMPLES = "Write it as in: laplace, 'gaussian(bandwidth=2)' or 'normalized(spectrum(length=4))'."


def parse_kernel(text: str) -> Kernel:
    """Parse a name in any case, with arguments in brackets or after a colon. + and * combine."""
    if len(text) > _LONGEST:
        raise InputError(f"--kernel is over {_LONGEST} characters long. {_EXAMPLES}")
    source = re.sub(r"^([\w-]+):(.*)$", r"\1(\2)", text.strip())
    source = re.sub(r"(\[.*?])|(?<=[A-Za-z])-(?=[A-Za-z])", r"\1", source)  # but not in a list
    try:
        kernel = _value(ast.parse(source, mode="eval").body)
    except (SyntaxError, TypeError, OverflowError, RecursionError, MemoryError):
        kernel = None
    if not isinstance(kernel, Kernel):
        raise InputError(f"Cannot read --kernel {text!r}. {_EXAMPLES}")
    return kernel


def _value(node: ast.expr) -> Kernel | float | tuple[str, ...] | None:
    match node:
        case ast.Constant(value=int() | float() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
            return -value
        case ast.List(elts=parts) if all(map(_is_text, parts)):
            return tuple(map(ast.literal_eval, parts))
        case ast.BinOp(op=ast.Add() | ast.Mult()):
            combine = operator.add if isinstance(node.op, ast.Add) else operator.mul
            left, right = _value(node.left), _value(node.right)
            if not isinstance(left, tuple) and not isinstance(right, tuple):
                return combine(left, right)
        case ast.Name(id=name):
            return _build(name, [], {})
        case ast.Call(func=ast.Name(id=name)):
            options = {str(keyword.arg): _value(keyword.value) for keyword in node.keywords}
            return _build(name, list(map(_value, node.args)), options)
    raise SyntaxError


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _build(name: str, arguments: Sequence[object], options: Mapping[str, object]) -> Kernel:
    exports = {title: getattr(kernels, title) for title in dir(kernels)}
    known = {
        title.lower(): kind
        for title, kind in exports.items()
        if isinstance(kind, type) and issubclass(kind, Kernel) and title not in _NEED_PYTHON
    }
    if (kind := known.get(name.lower().replace("_", ""))) is None:
        raise InputError(f"--kernel has no kernel {name!r}. Choose from {listing(known, 50)}.")
    signature = inspect.signature(kind)
    try:
        signature.bind(*arguments, **options)
    except TypeError as error:
        takes = listing(p for p in signature.parameters if not p.startswith("_")) or "no arguments"
        raise InputError(f"--kernel {name}: {error}. It takes {takes}.") from None
    return kind(*arguments, **options)
