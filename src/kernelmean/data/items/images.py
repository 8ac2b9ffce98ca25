"""Pictures: those in files, which are opened only when they are needed, and those in memory."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import file_digest
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow cannot open the last two without a plug-in. Such files are then reported as unreadable.
EXTENSIONS = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif"),
    *(".pbm", ".pgm", ".ppm", ".heic", ".heif"),
)

_NAMED = 20  # unreadable files in a note


@dataclass(frozen=True)
class ImageFile:
    """A picture in a file. Two are equal if their files hold the same bytes.

    Attributes:
        path: The file, as an absolute path.
        digest: A hash of its bytes, or None if it cannot be read as a picture.
    """

    path: Path = field(compare=False)
    digest: str | None = field(repr=False)

    @classmethod
    def of(cls, path: Path) -> ImageFile:
        """Decode the whole file once, so that any damage is found now."""
        try:
            cls(path, None).open()
            with path.open("rb") as stream:
                return cls(path.absolute(), file_digest(stream, "sha256").hexdigest())
        except (InputError, OSError):
            return cls(path.absolute(), None)

    @property
    def label(self) -> str:
        """The file's name, after that of its folder."""
        return f"{self.path.parent.name}/{self.path.name}"

    def open(self) -> Image:
        """The picture, or its first frame, as `upright_rgb` gives it."""
        import PIL.Image

        # Only these formats are tried, because Pillow hands some others to outside programs.
        known = PIL.Image.registered_extensions()
        formats = sorted({known[ending] for ending in EXTENSIONS if ending in known})
        try:
            with (
                warnings.catch_warnings(action="ignore"),  # of flaws in the metadata
                PIL.Image.open(self.path, formats=formats) as image,
            ):
                return upright_rgb(image)
        except MemoryError:
            raise
        except Exception as error:  # each decoder reports damage in its own way
            raise InputError(f"Cannot read the image {self.path}: {error}") from None


def is_pillow(item: object) -> TypeGuard[Image]:
    return isinstance(item, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def is_image(item: object) -> bool:
    return isinstance(item, ImageFile) or is_pillow(item)


def is_unreadable(item: object) -> TypeGuard[ImageFile]:
    return isinstance(item, ImageFile) and item.digest is None


def warn_of_unreadable(items: Iterable[object]) -> int:
    """Name the unreadable images among the items in a warning, and return their number."""
    names = [item.label for item in items if is_unreadable(item)]
    if names:
        which = "is a bad row" if len(names) == 1 else "are bad rows"
        warn(f"{counted(len(names), 'unreadable image')} {which}: {listing(names, _NAMED)}.")
    return len(names)


def upright_rgb(image: Image) -> Image:
    """A copy with 8 bits of red, green and blue, turned as its EXIF data says, on white."""
    import PIL.Image
    from PIL.ImageOps import exif_transpose

    image = exif_transpose(image)
    if image.mode[0] in "IF":  # Pillow's own conversion would cut these off at 255
        image = PIL.Image.fromarray(_eight_bits(np.asarray(image)))
    if image.has_transparency_data:
        white = PIL.Image.new("RGBA", image.size, "white")
        image = PIL.Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def _eight_bits(pixels: Array) -> Array:
    """Scale grey values from 16 bits or, for floats, from 0 to 1. A wider range is fitted in."""
    top = 1.0 if pixels.dtype.kind == "f" else 2.0**16 - 1
    values = np.nan_to_num(pixels.astype(float), posinf=top, neginf=0)
    low, high = min(values.min(), 0), max(values.max(), top)
    return np.rint(255 * (values - low) / (high - low)).astype(np.uint8)
