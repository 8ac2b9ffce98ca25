"""Two conventions of scikit-learn: the argument `X`, and nested names like `kernel__bandwidth`."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar, cast

from sklearn.base import BaseEstimator

from kernelmean.core.errors import InputError, listing
from kernelmean.kernels.base import Kernel, Product, Scaled, Sum
from kernelmean.kernels.normalized import Normalized

Method = TypeVar("Method", bound=Callable[..., object])


def accepts_capital_x(method: Method) -> Method:
    """Let a method's arguments `x` and `y` be passed as `X` and `Y`."""

    @functools.wraps(method)
    def either(*arguments: object, **named: object) -> object:
        alias = {name.lower(): named.pop(name) for name in ("X", "Y") if name in named}
        return method(*arguments, **alias, **named)

    return cast(Method, either)


class KernelEstimator(BaseEstimator):
    """An estimator whose parameters include those of its kernels."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters by name. With `deep`, those of the kernels are included."""
        own = super().get_params(deep)
        return _flattened(own) if deep else own

    def set_params(self, **params: object) -> Self:
        """Set parameters, such as `kernel__bandwidth`. A kernel is replaced by a changed copy."""
        return super().set_params(**_changed(self, self.get_params(deep=False), params))


def _flattened(parameters: Mapping[str, object]) -> dict[str, object]:
    found = dict(parameters)
    for name, value in parameters.items():
        if isinstance(value, Kernel):
            found |= {f"{name}__{key}": own for key, own in _flattened(_parameters(value)).items()}
    return found


def _changed(
    owner: object, parameters: Mapping[str, object], changes: Mapping[str, object]
) -> dict[str, Any]:
    """Apply changes, whose names may be nested, to the parameters of an estimator or a kernel."""
    found, nested = dict(parameters), dict[str, dict[str, object]]()
    for key, value in changes.items():
        name, is_nested, rest = key.partition("__")
        if name not in parameters:
            known = listing(parameters) or "none"
            raise InputError(f"Invalid parameter {name!r} for {owner!r}, which has {known}.")
        if is_nested:
            nested.setdefault(name, {})[rest] = value
        else:
            found[name] = value
    for name, own in nested.items():
        if not isinstance(kernel := found[name], Kernel):
            raise InputError(
                f"{name} is {kernel!r}, so it has no parameter {listing(own)} to set. "
                f"Give it a kernel first, as in {name}=kernels.Gaussian()."
            )
        found[name] = _rebuilt(kernel, _changed(kernel, _parameters(kernel), own))
    return found


def _parameters(kernel: Kernel) -> dict[str, object]:
    """The public arguments of a kernel's constructor, if it keeps each one under its own name."""
    if isinstance(kernel, Sum | Product):
        return dict(zip(("k1", "k2"), kernel.parts, strict=True))
    if isinstance(kernel, Scaled):
        return {"kernel": kernel.parts[0], "factor": kernel.factor}
    if isinstance(kernel, Normalized):
        return {"kernel": kernel.parts[0]}
    names = [name for name in inspect.signature(type(kernel)).parameters if name[0] != "_"]
    kept = all(hasattr(kernel, name) for name in names)
    return {name: getattr(kernel, name) for name in names} if kept else {}


def _rebuilt(kernel: Kernel, parameters: Mapping[str, Any]) -> Kernel:
    if isinstance(kernel, Sum | Product):
        return type(kernel)((parameters["k1"], parameters["k2"]))
    if isinstance(kernel, Scaled):
        return Scaled((parameters["kernel"],), parameters["factor"])
    return type(kernel)(**parameters)
