"""The kernel base class, and the sums and products that its operators make."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.threads import check_stop
from kernelmean.core.types import Array, Data, Matrix, Tensor
from kernelmean.data.partitioned import Partitioned
from kernelmean.data.partitioned_tables import with_typed_tables
from kernelmean.data.sample import AnySample, Sample, as_sample, head, require_finite, stack
from kernelmean.engine.explicit import features_of, inner_products
from kernelmean.engine.items import Bundle, Items, Prepared, Read
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.kernels.cost import CHEAP_STEPS, tile_side

if TYPE_CHECKING:
    from kernelmean.kernels.shared.dictionary import Dictionary

Given = TypeVar("Given", bound=AnySample)


class Kernel(Generic[Read, Prepared]):
    """The base class of kernels, which are positive semidefinite functions of two items.

    Call a kernel to get a Gram matrix, and combine kernels with `+` and `*`. To define your own,
    subclass this class and write `evaluate` or, for speed, `tile` or `features`. Every other method
    has a default. For type checkers, `Kernel[S, P]` reads samples of type S and prepares them as P.

    Examples:
        >>> class SharedLetters(kernels.Kernel):
        ...     def evaluate(self, a, b):
        ...         return len(set(a) & set(b))
        >>> (2 * SharedLetters())(["cat", "hat"], ["cart"])
        array([[6.], [4.]])
    """

    __array_ufunc__ = None  # so that NumPy scalars leave `2.0 * k` to __rmul__
    _parameters_to_choose: ClassVar[
        tuple[str, ...]
    ] = ()  # the parameters that `choose` fills in if None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own = vars(cls).keys()
        inherits_route = cls.tile is not Kernel.tile or cls.features is not Kernel.features
        if "evaluate" in own and inherits_route and not own & {"tile", "features"}:
            raise TypeError(
                f"{cls.__name__}.evaluate would be ignored, as its parent computes whole tiles. "
                "Subclass Kernel itself."
            )

    def __call__(self, x: Data, y: Data = None) -> Array:
        """Compute a Gram matrix.

        Args:
            x: A sample of n items.
            y: A sample of m items. The default is `x`.

        Returns:
            The n × m array of the values k(xᵢ, yⱼ).
        """
        if y is None:
            return finite(kernel_sums(self, prepared_together(self, x=x)[0]), self)
        return finite(kernel_sums(self, *prepared_together(self, x=x, y=y)), self)

    def diagonal(self, x: Data) -> Array:
        """Compute the diagonal of a Gram matrix.

        Args:
            x: A sample of n items.

        Returns:
            The n values k(xᵢ, xᵢ).
        """
        return finite(kernel_diagonal(self, prepared_together(self, x=x)[0]), self)

    def fit(self, sample: Data) -> Self:
        """Choose the parameters that were left at None.

        Args:
            sample: The items to choose them from.

        Returns:
            A kernel with every parameter set. This kernel is not changed.
        """
        return self.choose(cast(Read, joined(self, sample=sample)[0]))  # `joined` validates it

    def __add__(self, other: Kernel) -> Kernel:
        return Sum((self, other)) if isinstance(other, Kernel) else NotImplemented

    def __radd__(self, other: int) -> Kernel:
        return self if other == 0 else NotImplemented  # where sum() starts

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Kernel):
            return Product((self, other))
        return Scaled((self,), float(other)) if isinstance(other, Real) else NotImplemented

    __rmul__ = __mul__

    def __eq__(self, other: object) -> bool:
        return self is other or (type(self) is type(other) and _same(vars(self), vars(other)))

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        shown = (f"{k}={v!r}" for k, v in vars(self).items() if not k.startswith("_"))
        return f"{type(self).__name__}({', '.join(shown)})"

    # A subclass may override any of the following.

    def evaluate(self, a: Any, b: Any) -> float:
        """Compute k(a, b) for two single items. A dataframe's rows arrive as dictionaries."""
        if self._by_pairs:
            raise NotImplementedError(f"{type(self).__name__} must define evaluate(self, a, b).")
        return float(self([a], [b])[0, 0])

    def validate(self, samples: Mapping[str, Sample]) -> None:
        """Raise an `InputError`, naming the sample, if the kernel cannot take its items."""

    @property
    def fitted(self) -> bool:
        """Whether every parameter has a value."""
        return all(getattr(self, name) is not None for name in self._parameters_to_choose)

    def choose(self, sample: Read) -> Self:
        """Do the work of `fit` on a validated sample. The items' order must not matter."""
        return self

    def prepare(self, sample: Read) -> Prepared:
        """Convert the pooled items of a call, once, to the form that `tile` takes."""
        return cast(Prepared, sample)

    def prepare_centred(self, sample: Read, anchor: Read | None = None) -> Prepared:
        """Like `prepare`, but it may shift all feature vectors equally, to keep precision.

        Such a shift does not change differences of means, and so no two-sample statistic. The shift
        is chosen from the rows of `anchor` if given, and otherwise from the sample.
        """
        return self.prepare(sample)

    def features(self, items: Prepared) -> Matrix | None:
        """Return a dense or sparse Φ with K = ΦΦᵀ, or None. Subsets share its columns."""
        return None

    def tile(self, a: Prepared, b: Prepared) -> Array:
        """Compute a new float64 Gram matrix for two subsets of the prepared items."""
        if (features := self.features(a)) is not None:
            return inner_products(features, features if a is b else features_of(self, b))
        out, others = np.empty((len(a), len(b))), _singly(b)
        for i, item in enumerate(_singly(a)):
            check_stop()
            out[i] = [self.evaluate(item, other) for other in others]
        return out

    def tile_diagonal(self, items: Prepared) -> Array:
        """Compute k(xᵢ, xᵢ) for a subset of the prepared items."""
        if (features := self.features(items)) is not None:
            return np.asarray((features * features).sum(axis=1), dtype=float).ravel()
        singles = (items[i : i + 1] for i in range(len(items)))
        return np.array([self.tile(single, single)[0, 0] for single in singles])

    def device_tile(self, a: Prepared, b: Prepared) -> Tensor:
        """Like `tile`, for items whose arrays have been converted to PyTorch tensors."""
        raise NotImplementedError

    @property
    def has_device_route(self) -> bool:
        """Whether the kernel can run on a PyTorch device."""
        return type(self).device_tile is not Kernel.device_tile

    def tile_size(self, items: Prepared) -> int:
        """Choose the side of a tile. One tile should take well under a second."""
        return tile_side(self, items)

    @property
    def threaded(self) -> bool:
        """Whether tiles may run on several threads at once."""
        return not self._by_pairs

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The least and the greatest value of the kernel, or None if it is unbounded."""
        return None

    def rescaled(self, factor: float) -> Kernel | None:
        """Multiply the bandwidth, if there is one. The result takes the same prepared items."""
        return None

    def coordinates(self, sample: Read) -> Array | None:
        """Return the numeric columns that the kernel reads, with NaN for missing, or None."""
        return None

    def _dictionary(self, sample: Read) -> Dictionary | None:
        """Return the named features by which a difference in these items is explained, or None."""
        return None

    def _nanoseconds_per_pair(self, items: Prepared) -> float:
        """Estimate the nanoseconds that one kernel value takes, for `pair_cost`."""
        return CHEAP_STEPS * (64 if self._by_pairs else 1)

    def _fitted_categories(self) -> list[str]:
        """Name the columns of a table that were categories when the kernel was fitted."""
        return []

    def _row_summer(self, items: Prepared) -> Callable[..., Array] | None:
        """Return a function of (a, b, labels, weights) that fuses `tile` and `sum_rows`.

        A cheap kernel otherwise spends most of its time on memory traffic and waiting for the GIL.
        """
        return None

    @property
    def _by_pairs(self) -> bool:
        return type(self).tile is Kernel.tile and type(self).features is Kernel.features


class UnitKernel(Kernel[Read, Prepared]):
    """A kernel with values from 0 to 1, and 1 on its diagonal."""

    def tile_diagonal(self, items: Prepared) -> Array:
        return np.ones(len(items))

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0


@dataclass(frozen=True, eq=False, repr=False)
class Composite(Kernel[Sample, Bundle]):
    """A kernel built from others. It validates, fits and prepares through its parts."""

    parts: tuple[Kernel, ...]

    def __post_init__(self) -> None:
        for part in self.parts:
            as_kernel(part)

    def validate(self, samples: Mapping[str, Sample]) -> None:
        for part in self.parts:
            part.validate(samples)

    @property
    def fitted(self) -> bool:
        return all(part.fitted for part in self.parts)

    def choose(self, sample: Sample) -> Self:
        return replace(self, parts=tuple(part.choose(sample) for part in self.parts))

    def prepare(self, sample: Sample) -> Bundle:
        return Bundle(*(part.prepare(sample) for part in self.parts))

    def tile(self, a: Bundle, b: Bundle) -> Array:
        pairs = zip(self.parts, a.parts, b.parts, strict=True)
        return self._combine([part.tile(own_a, own_b) for part, own_a, own_b in pairs])

    def device_tile(self, a: Bundle, b: Bundle) -> Tensor:
        pairs = zip(self.parts, a.parts, b.parts, strict=True)
        return self._combine([part.device_tile(own_a, own_b) for part, own_a, own_b in pairs])

    @property
    def has_device_route(self) -> bool:
        return all(part.has_device_route for part in self.parts)

    def tile_diagonal(self, items: Bundle) -> Array:
        return self._combine([part.tile_diagonal(own) for part, own in self._each(items)])

    def tile_size(self, items: Bundle) -> int:
        return min(part.tile_size(own) for part, own in self._each(items))

    def _nanoseconds_per_pair(self, items: Bundle) -> float:
        return max(part._nanoseconds_per_pair(own) for part, own in self._each(items))

    @property
    def threaded(self) -> bool:
        return all(part.threaded for part in self.parts)

    @property
    def bounds(self) -> tuple[float, float] | None:
        known = [part.bounds for part in self.parts if part.bounds]
        if len(known) < len(self.parts):
            return None
        corners = self._combine(list(np.meshgrid(*known)))
        return float(corners.min()), float(corners.max())

    def coordinates(self, sample: Sample) -> Array | None:
        found = [c for part in self.parts if (c := part.coordinates(sample)) is not None]
        return max(found, key=lambda matrix: matrix.shape[1], default=None)

    def _dictionary(self, sample: Sample) -> Dictionary | None:
        return next(filter(None, (part._dictionary(sample) for part in self.parts)), None)

    def _fitted_categories(self) -> list[str]:
        return [title for part in self.parts for title in part._fitted_categories()]

    def _combine(self, values: list[Array]) -> Array:
        raise NotImplementedError

    def _each(self, items: Bundle) -> list[tuple[Kernel, Items]]:
        return list(zip(self.parts, items.parts, strict=False))


class Sum(Composite):
    """The sum of two kernels."""

    def prepare_centred(self, sample: Sample, anchor: Sample | None = None) -> Bundle:
        return Bundle(*(part.prepare_centred(sample, anchor) for part in self.parts))

    def features(self, items: Bundle) -> Matrix | None:
        from scipy import sparse

        found = [f for part, own in self._each(items) if (f := part.features(own)) is not None]
        if len(found) < len(self.parts):
            return None
        if any(map(sparse.issparse, found)):
            return sparse.hstack([sparse.csr_array(features) for features in found], format="csr")
        return np.hstack(found)

    def _combine(self, values: list[Array]) -> Array:
        return values[0] + values[1]

    def __repr__(self) -> str:
        return f"({self.parts[0]!r} + {self.parts[1]!r})"


class Product(Composite):
    """The product of two kernels."""

    def _combine(self, values: list[Array]) -> Array:
        return values[0] * values[1]

    def __repr__(self) -> str:
        return f"{self.parts[0]!r} * {self.parts[1]!r}"


@dataclass(frozen=True, eq=False, repr=False)
class Scaled(Composite):
    """A kernel multiplied by a positive number."""

    factor: float

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive(self.factor, "A kernel's multiplier")

    def prepare_centred(self, sample: Sample, anchor: Sample | None = None) -> Bundle:
        return Bundle(self.parts[0].prepare_centred(sample, anchor))

    def features(self, items: Bundle) -> Matrix | None:
        features = self.parts[0].features(items.parts[0])
        return None if features is None else math.sqrt(self.factor) * features

    def _combine(self, values: list[Array]) -> Array:
        return self.factor * values[0]

    def __repr__(self) -> str:
        return f"{self.factor!r} * {self.parts[0]!r}"


class BandwidthKernel(Kernel):
    """A dataclass with a `bandwidth`, which `choose` fills in if it is None."""

    bandwidth: float | None
    _parameters_to_choose: ClassVar[tuple[str, ...]] = ("bandwidth",)

    def __post_init__(self) -> None:
        if self.bandwidth is not None:
            object.__setattr__(self, "bandwidth", checks.positive(self.bandwidth, "bandwidth"))

    def rescaled(self, factor: float) -> Self | None:
        if self.bandwidth is None:
            return None
        return replace(self, bandwidth=self.bandwidth * factor)  # type: ignore[type-var]


def as_kernel(kernel: object, name: str = "kernel") -> Kernel:
    """Check that an argument is a kernel, and return it."""
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, type) and issubclass(kernel, Kernel):
        raise InputError(f"{name} is a class. Pass an instance: {kernel.__name__}().")
    raise InputError(
        f"{name} must be a kernel, such as kernels.Gaussian(); got {kernel!r:.80}. "
        "Wrap a function of two items in kernels.Function."
    )


def joined(kernel: Kernel, **data: Data) -> tuple[Sample, list[int]]:
    """Convert, validate and concatenate the named samples. Also return their sizes."""
    samples = {name: as_sample(values, name) for name, values in data.items()}
    return stack(usable(kernel, samples)), [len(sample) for sample in samples.values()]


def validated(kernel: Kernel, samples: Mapping[str, Given]) -> Mapping[str, Given]:
    """Type the columns of tables, jointly and as the kernel expects, and validate the samples."""
    samples = with_typed_tables(samples, kernel._fitted_categories())
    kernel.validate({name: head(sample) for name, sample in samples.items()})
    return samples


def usable(kernel: Kernel, samples: Mapping[str, Given]) -> Mapping[str, Given]:
    """Like `validated`, but also refuse a NaN or an infinity."""
    samples = validated(kernel, samples)
    for name, sample in samples.items():
        require_finite(sample, name)
    return samples


def require_fitted(kernel: Kernel) -> None:
    if not kernel.fitted:
        raise InputError(
            f"{kernel!r} has a parameter to choose from data. Call kernel.fit(sample) and use "
            "the kernel that it returns, or give the parameter."
        )


def prepared_together(kernel: Kernel, **data: Data) -> list[Items]:
    """Prepare the named samples in one call, and return the prepared items of each."""
    require_fitted(kernel)
    sample, sizes = joined(kernel, **data)
    items, ends = kernel.prepare(sample), np.cumsum(sizes)
    return [items[end - size : end] for size, end in zip(sizes, ends, strict=True)]


def prepared(kernel: Kernel, sample: AnySample, *, centred: bool = False) -> Items:
    """Prepare a sample. A partitioned sample is prepared later, one piece at a time."""
    if isinstance(sample, Partitioned):
        return replace(sample, anchor=head(sample[:: len(sample) // 100 + 1]) if centred else None)
    return kernel.prepare_centred(sample) if centred else kernel.prepare(sample)


def finite(values: Array, kernel: Kernel) -> Array:
    """Return the kernel values or sums, or raise an `InputError` if one has overflowed."""
    if not np.isfinite(values).all():
        raise InputError(
            f"{kernel!r} overflows or is undefined on this data. If a few extreme rows are the "
            "cause, robust_mmd leaves them out; otherwise rescale the data or change the kernel."
        )
    return values


def diagonal_by_tiles(kernel: Kernel, items: Items) -> Array:
    """Compute k(xᵢ, xᵢ) from small tiles, which is quicker than one call for each item."""
    side = kernel.tile_size(items) // 16 + 1
    cuts = (items[start : start + side] for start in range(0, len(items), side))
    return np.concatenate([np.diag(kernel.tile(cut, cut)) for cut in cuts])


def positive_median(values: Array) -> float:
    """The median of the values that are positive and finite, or 0 if there are none."""
    positive = values[(values > 0) & (values < np.inf)]
    if not len(positive):
        return 0.0
    half = len(positive) // 2
    positive.partition(half)  # at one place, which is several times as fast as `np.median`
    middle = positive[half]
    return float(middle if len(positive) % 2 else (positive[:half].max() + middle) / 2)


def _singly(items: Items) -> list[object]:
    sample = cast(Sample, items)  # the default `prepare` leaves a sample as it is
    return [sample[i] for i in range(len(sample))]


def _same(a: object, b: object) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return a is b or np.array_equal(np.asarray(a), np.asarray(b))
    return bool(a == b)
