"""`encoder`, which loads a pretrained model. PyTorch and transformers are imported only then."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from kernelmean.core.config import optional_module, settings
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.kernels.encoded.batches import in_batches
from kernelmean.kernels.encoded.defaults import IMAGE_MODEL, TEXT_MODEL

if TYPE_CHECKING:
    from kernelmean.kernels.encoded.models import ImageModel, TextModel


def encoder(name: str | os.PathLike[str]) -> Pretrained:
    """Load a pretrained model that turns texts or images into vectors.

    This needs the `models` extra. A model on the Hugging Face Hub is downloaded once and then
    cached. Code that comes with a model is never run. The model runs on the device that `config`
    names, and by default on the CPU.

    Args:
        name: The model's name on the Hub, or the folder that it was saved in.

    Returns:
        A function from a list of texts, or of images, to a matrix with a row for each. Pass it to
        `compare` or to `kernels.Encoded`.

    Raises:
        InputError: If the extra is not installed, or the model cannot be loaded.

    Examples:
        >>> model = km.encoder("sentence-transformers/all-MiniLM-L6-v2")  # doctest: +SKIP
        >>> model(["Where is my card?", "My card has not arrived."]).shape  # doctest: +SKIP
        (2, 384)
    """
    if not isinstance(name, str | os.PathLike) or not os.fspath(name).strip():
        raise InputError(f"name must be that of a model, such as {TEXT_MODEL!r}; got {name!r:.60}.")
    found = Pretrained(os.path.expanduser(name))
    _ = found._model  # so that a wrong name is reported now
    return found


@dataclass(frozen=True)
class Pretrained:
    """A pretrained model, as a function from a list of items to a matrix.

    A pickle holds only its name, and loads the model again when it is first called.
    """

    name: str

    def __call__(self, items: Iterable[object]) -> Array:
        if isinstance(items, str) or not (items := list(items)):
            raise InputError("An encoder takes a list of one item or more.")
        self._model.check(items)
        with _running(self._model):
            return in_batches(self._model.vectors, items)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Pretrained, (self.name,)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # scikit-learn copies the parameters of an estimator for each fit

    @cached_property
    def _model(self) -> TextModel | ImageModel:
        for module in ("torch", "transformers", "sentence_transformers"):
            optional_module(module, "models")
        from kernelmean.kernels.encoded.models import load

        try:
            return load(self.name)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # the hub, the network and each file format have their own
            raise InputError(_not_loaded(self.name, error)) from error


@contextmanager
def _running(model: TextModel | ImageModel) -> Iterator[None]:
    """Run the model on the configured device and number of threads."""
    import torch

    device, threads = settings().device or "cpu", torch.get_num_threads()
    torch.set_num_threads(min(settings().threads or threads, threads))
    try:
        model.network.to(device)
        with torch.inference_mode():
            yield
    except torch.OutOfMemoryError:
        raise InputError(
            f"The device {device!r} ran out of memory for {model.name!r}. Use a smaller model, or "
            "leave the device option out to use the CPU."
        ) from None
    finally:
        torch.set_num_threads(threads)


def _not_loaded(name: str, error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return (
            f"The model {name!r} needs code of its own, which kernelmean never runs. Choose "
            "another, or load it yourself and pass a function as the encoder."
        )
    reason = str(error).strip().partition("\n")[0][:300].rstrip(".")
    start = f"Cannot load the model {name!r} ({reason})."
    if isinstance(error, ImportError):
        return f"{start} Install the package that it needs, or choose another model."
    if os.path.isdir(name):
        return f"{start} The folder must hold its config.json, its weights and its other files."
    return (
        f"{start} Give the name of a folder or of a model on the Hugging Face Hub, such as "
        f"{TEXT_MODEL} for text or {IMAGE_MODEL} for images. Without a connection, fetch it "
        "elsewhere with `hf download NAME --local-dir FOLDER`, and give that folder."
    )
