"""Calls an encoder on one batch of items after another, and checks what it returns."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from kernelmean.core.errors import InputError, counted
from kernelmean.core.progress import progress
from kernelmean.core.threads import check_stop
from kernelmean.core.types import Array, Data
from kernelmean.data.items.images import ImageFile, is_image
from kernelmean.data.sample import from_tensor, is_tensor

Encoder: TypeAlias = Callable[[list[Any]], Data]

_ITEMS, _IMAGES = 256, 8  # in a batch; a decoded photograph can take 50 MB


def in_batches(encoder: Encoder, items: Sequence[object]) -> Array:
    """The matrix of the items' vectors. An image file reaches the encoder as a Pillow image."""
    size = _IMAGES if is_image(items[0]) or getattr(items[0], "ndim", 0) > 1 else _ITEMS
    parts: list[Array] = []
    with progress("Encoding", len(items)) as advance:
        for batch in (items[start : start + size] for start in range(0, len(items), size)):
            check_stop()
            opened = [item.open() if isinstance(item, ImageFile) else item for item in batch]
            parts.append(_checked(encoder(opened), batch))
            require_one_width(parts[0].shape[1], parts[-1].shape[1])
            advance(len(batch))
    return np.concatenate(parts)


def require_one_width(earlier: int, later: int) -> None:
    if earlier != later:
        raise InputError(
            f"The encoder returned vectors of {earlier:,} numbers for one batch and {later:,} for "
            "another. An item's vector must not depend on the rest of the batch, so fit the "
            "encoder beforehand: pass a vectorizer's transform, and not its fit_transform."
        )


def _checked(output: Data, batch: Sequence[object]) -> Array:
    matrix = _as_numbers(output)
    if matrix.shape == (len(batch),):  # one number for each item
        matrix = matrix[:, None]
    if matrix.ndim != 2 or len(matrix) != len(batch) or not matrix.size:
        raise InputError(
            f"The encoder returned the shape {matrix.shape} for {counted(len(batch), 'item')}. It "
            f"must take a list of items and return a row for each: the shape ({len(batch)}, d)."
        )
    if len(bad := np.flatnonzero(~np.isfinite(matrix).all(axis=1))):
        raise InputError(
            f"The encoder returned a NaN or an infinity for the item {batch[bad[0]]!r:.200}. "
            "Mend the encoder, or remove such items."
        )
    return matrix


def _as_numbers(output: Data) -> Array:
    """Copy an array, a tensor, a sparse matrix or a list of rows, which the encoder may reuse."""
    if isinstance(output, list | tuple):
        output = [from_tensor(row) if is_tensor(row) else row for row in output]
    elif is_tensor(output):
        output = from_tensor(output)
    elif hasattr(output, "toarray"):
        output = output.toarray()
    try:
        matrix = np.array(output)
    except ValueError:
        raise InputError(
            "The encoder returned rows of different lengths. Make every item's vector equally long."
        ) from None
    if matrix.dtype.kind not in "biuf":
        raise InputError(
            f"The encoder must return a matrix of real numbers, but it returned {output!r:.80}."
        )
    return matrix if matrix.dtype == np.float32 else matrix.astype(float)
