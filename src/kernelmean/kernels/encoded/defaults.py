"""How images are recognised. They have no default kernel, because they need an encoder."""

from typing import NoReturn

from kernelmean.core.errors import InputError
from kernelmean.data.items.images import is_image
from kernelmean.data.sample import Sample
from kernelmean.kernels.default import Domain

IMAGE_MODEL, TEXT_MODEL = "facebook/dinov2-small", "sentence-transformers/all-MiniLM-L6-v2"


def _refuse(sample: Sample) -> NoReturn:
    raise InputError(
        f"Images are compared through an encoder. Add --encoder {IMAGE_MODEL}, or another "
        f'pretrained model. In Python, pass encoder="{IMAGE_MODEL}" to compare, or give the '
        "kernel kernels.Encoded(encoder)."
    )


DOMAIN = Domain(is_item=is_image, default=_refuse)
