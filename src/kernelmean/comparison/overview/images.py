"""The overview of images: a thumbnail of each listed one."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelmean.comparison.overview.records import Excerpt, Overview, Pool
from kernelmean.core.errors import InputError
from kernelmean.data.items.images import ImageFile, is_image, upright_rgb

_SIDE = 128  # pixels


@dataclass(frozen=True, eq=False)
class Thumbnail(Excerpt):
    """A small copy of an image, as the bytes of a PNG file with none of the original's metadata."""

    png: bytes

    @property
    def uri(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


class Images(Overview):
    """Images have no summary besides their clusters."""


def is_picture(item: object) -> bool:
    """Whether the item is an image, or an array of bytes with three or four colour channels."""
    if isinstance(item, np.ndarray):
        return item.dtype == np.uint8 and item.size > 0 and item.shape[2:] in [(3,), (4,)]
    return is_image(item)


def image_overview(pool: Pool) -> Images:
    found = ((key, _thumbnail(item)) for key, item in pool.listed_items())
    return Images(excerpts={key: thumbnail for key, thumbnail in found if thumbnail})


def _thumbnail(item: Any) -> Thumbnail | None:
    from PIL import Image

    if isinstance(item, ImageFile):
        try:
            image = item.open()
        except InputError:  # the file has changed since it was compared
            return None
    else:
        image = upright_rgb(Image.fromarray(item) if isinstance(item, np.ndarray) else item)
    quote, file = f"{image.width:,} × {image.height:,} pixels", io.BytesIO()
    image.thumbnail((_SIDE, _SIDE))
    image.info.clear()
    image.save(file, format="png")
    return Thumbnail(quote, file.getvalue())
