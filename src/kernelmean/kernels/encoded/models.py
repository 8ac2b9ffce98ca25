"""The two kinds of pretrained model. Importing this module needs the `models` extra.

Both run in float32, in which the padding of a batch changes a vector only by rounding.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import PIL.Image
import torch
import transformers
from sentence_transformers import SentenceTransformer

from kernelmean.core.errors import InputError, warn
from kernelmean.core.types import Array, Tensor
from kernelmean.data.items.images import is_image, is_pillow, upright_rgb
from kernelmean.data.sample import from_tensor, is_numeric, is_tensor
from kernelmean.kernels.encoded.defaults import IMAGE_MODEL, TEXT_MODEL

_COUNTED = 1024  # texts whose tokens are held at once


class TextModel:
    """A model that sentence-transformers loads. It averages the tokens of a plain transformer."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.network = SentenceTransformer(name, device="cpu", trust_remote_code=False).float()

    def check(self, items: Sequence[object]) -> None:
        """Refuse anything but texts, and warn of those that are too long."""
        for item in items:
            if not isinstance(item, str):
                advice = f"For images, use a model such as {IMAGE_MODEL}."
                raise InputError(
                    f"{self.name!r} encodes text, but got {item!r:.100}. "
                    + (advice if is_image(item) else "Make every item a string.")
                )
        limit, tokenizer = self.network.max_seq_length, self.network.tokenizer
        if not isinstance(tokenizer, transformers.PreTrainedTokenizerBase) or not limit:
            return
        long = sum(
            len(tokens) > limit
            for start in range(0, len(items), _COUNTED)
            for tokens in tokenizer(items[start : start + _COUNTED], verbose=False)["input_ids"]
        )
        if long:
            warn(
                f"{self.name!r} reads only the first {limit:,} tokens of a text, which cuts short "
                f"{long:,} of the {len(items):,} distinct texts. To compare the rest, split them "
                "into passages, and make the passages of each text a group."
            )

    def vectors(self, texts: list[str]) -> Array:
        return self.network.encode(texts, show_progress_bar=False)


class ImageModel:
    """A vision model that transformers loads, without its classification head."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.processor = transformers.AutoImageProcessor.from_pretrained(
            name, trust_remote_code=False
        )
        network, loading = transformers.AutoModel.from_pretrained(
            name, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
        self.network = getattr(network, "vision_model", network)  # CLIP also has a text model
        # A pooling layer that was not saved has random weights, which differ from run to run.
        self.pools = not any("pooler" in key for key in loading["missing_keys"])

    def check(self, items: Sequence[object]) -> None:
        for item in items:
            if not is_image(item) and getattr(item, "ndim", 0) not in (2, 3):
                raise InputError(
                    f"{self.name!r} encodes images, but got {item!r:.100}. Give a folder of "
                    f"pictures (in Python, as a Path). For text, use a model such as {TEXT_MODEL}."
                )

    def vectors(self, images: list[Any]) -> Tensor:
        # One at a time, because some processors pad the images of a batch to one size.
        pixels = [
            self.processor(images=_as_rgb(own), return_tensors="pt")["pixel_values"]
            for own in images
        ]
        alike = len({own.shape for own in pixels}) == 1
        return torch.cat(list(map(self._pooled, [torch.cat(pixels)] if alike else pixels)))

    def _pooled(self, pixels: Tensor) -> Tensor:
        """The model's own summary of each image, or else the mean over its patches."""
        output = self.network(pixel_values=pixels.to(next(self.network.parameters()).device))
        if self.pools and output.get("pooler_output") is not None:
            return output.pooler_output.flatten(1)
        states = output.last_hidden_state
        return states.mean(dim=1 if states.ndim == 3 else (2, 3))


def load(name: str) -> TextModel | ImageModel:
    with _quiet():
        return ImageModel(name) if _takes_images(name) else TextModel(name)


def _takes_images(name: str) -> bool:
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError):  # sentence-transformers knows more layouts, and short names
        return False
    return type(config) in transformers.IMAGE_PROCESSOR_MAPPING


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the libraries' reports of the weights that an encoder does not use."""
    loggers = [logging.getLogger(name) for name in ("transformers", "sentence_transformers")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _as_rgb(item: object) -> PIL.Image.Image:
    """Convert a Pillow image, or an array of integers to 255 or of floats from 0 to 1."""
    if is_pillow(item):
        return upright_rgb(item)
    pixels = np.atleast_3d(from_tensor(item) if is_tensor(item) else np.asarray(item))
    if pixels.shape[2] > 4:  # the channels come first
        pixels = np.moveaxis(pixels, 0, 2)
    top = 255 if pixels.dtype.kind in "iu" else 1
    if (
        pixels.shape[2] > 4
        or not is_numeric(pixels)
        or not 0 <= pixels.min() <= pixels.max() <= top
    ):
        raise InputError(
            "An image in an array needs up to 4 channels, of integers from 0 to 255 or of floats "
            "from 0 to 1. Rescale or reshape the array."
        )
    pixels = np.rint(pixels * (255 / top)).astype(np.uint8)
    return upright_rgb(PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels))
