"""A kernel on the vectors that an encoder gives to the items."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Self

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Matrix, Tensor
from kernelmean.data.sample import Sample, array_of
from kernelmean.data.table.frame import Frame
from kernelmean.engine.items import Items
from kernelmean.kernels.base import Kernel, as_kernel
from kernelmean.kernels.encoded.batches import Encoder
from kernelmean.kernels.encoded.features import encoded_dictionary
from kernelmean.kernels.encoded.memory import Memory
from kernelmean.kernels.encoded.pretrained import Pretrained
from kernelmean.kernels.encoded.pretrained import encoder as pretrained
from kernelmean.kernels.shared.dictionary import Dictionary
from kernelmean.kernels.vectors.kernels import Gaussian


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Encoded(Kernel):
    """The kernel k(f(x), f(y)), where an encoder f turns each item into a vector.

    The encoder gets the distinct items in shuffled batches, and an item's vector must not depend on
    the rest of its batch. The kernel remembers the vectors, so a changed encoder needs a new
    kernel.

    Args:
        encoder: The function f, from a list of items to a matrix with a row for each, or a name for
            `km.encoder`. It gets the pictures from `km.read` as Pillow images in RGB.
        base: The kernel k on the vectors. The default is `Gaussian()`.

    Examples:
        >>> def vowels(words):
        ...     return [[word.count(vowel) for vowel in "aeiou"] for word in words]
        >>> kernels.Encoded(vowels, kernels.Linear())(["banana"], ["apple", "kiwi"])
        array([[3., 0.]])
    """

    encoder: Encoder
    base: Kernel
    _memory: Memory  # shared with the fitted and rescaled copies

    def __init__(
        self, encoder: Encoder | str, base: Kernel | None = None, *, _memory: Memory | None = None
    ) -> None:
        base = Gaussian() if base is None else as_kernel(base, "base")
        if isinstance(encoder, str | PathLike):
            encoder = pretrained(encoder)
        if not callable(encoder):
            raise InputError(
                "encoder must be the name of a pretrained model, or a function from a list of "
                f"items to a matrix, such as a model's encode or transform; got {encoder!r:.80}."
            )
        if _memory is None or _memory.encoder is not encoder:
            _memory = Memory(encoder)
        vars(self).update(encoder=encoder, base=base, _memory=_memory)

    def __repr__(self) -> str:
        return f"Encoded({self._encoder_name}, base={self.base!r})"

    @property
    def _encoder_name(self) -> str:
        """The name of the model or the function. Its `repr` may be long, or hold an address."""
        if isinstance(self.encoder, Pretrained):
            return repr(self.encoder.name)
        return getattr(self.encoder, "__name__", type(self.encoder).__name__)

    def validate(self, samples: Mapping[str, Sample]) -> None:
        for name, sample in samples.items():
            if isinstance(sample, Frame):
                raise InputError(
                    f"An encoder takes a list of items, but {name} is a table. Pass its column of "
                    "text as a list or, in a command, add --kind text and name it with --columns."
                )

    @property
    def fitted(self) -> bool:
        return self.base.fitted

    def choose(self, sample: Sample) -> Self:
        return replace(self, base=self.base.choose(self._vectors(sample)))

    def prepare(self, sample: Sample) -> Items:
        return self.base.prepare(self._vectors(sample))

    def prepare_centred(self, sample: Sample, anchor: Sample | None = None) -> Items:
        vectors = self._vectors(sample)
        return self.base.prepare_centred(vectors, None if anchor is None else self._vectors(anchor))

    def coordinates(self, sample: Sample) -> Array | None:
        return self.base.coordinates(self._vectors(sample))

    def rescaled(self, factor: float) -> Self | None:
        base = self.base.rescaled(factor)
        return None if base is None else replace(self, base=base)

    def _dictionary(self, sample: Sample) -> Dictionary:
        return encoded_dictionary(array_of(sample), self._vectors(sample))

    def _vectors(self, sample: Sample) -> Array:
        vectors = self._memory.vectors(array_of(sample))
        self.base.validate({"the encoder's output": vectors})
        return vectors

    # The prepared items are those of the base kernel, so the rest is left to it.

    def features(self, items: Items) -> Matrix | None:
        return self.base.features(items)

    def tile(self, a: Items, b: Items) -> Array:
        return self.base.tile(a, b)

    def tile_diagonal(self, items: Items) -> Array:
        return self.base.tile_diagonal(items)

    def device_tile(self, a: Items, b: Items) -> Tensor:
        return self.base.device_tile(a, b)

    @property
    def has_device_route(self) -> bool:
        return self.base.has_device_route

    def tile_size(self, items: Items) -> int:
        return self.base.tile_size(items)

    @property
    def threaded(self) -> bool:
        return self.base.threaded

    @property
    def bounds(self) -> tuple[float, float] | None:
        return self.base.bounds

    def _nanoseconds_per_pair(self, items: Items) -> float:
        return self.base._nanoseconds_per_pair(items)

    def _row_summer(self, items: Items) -> Callable[..., Array] | None:
        return self.base._row_summer(items)
