"""The named features of encoded items: the clusters of their vectors, and their domain's own."""

from dataclasses import replace

from kernelmean.core.errors import InputError, withheld
from kernelmean.core.types import Array
from kernelmean.data.items.images import ImageFile
from kernelmean.kernels.default import default_kernel
from kernelmean.kernels.shared.clusters import cluster_features, quoted
from kernelmean.kernels.shared.dictionary import Dictionary, Feature


def encoded_dictionary(items: Array, vectors: Array) -> Dictionary:
    own = _domain_dictionary(items) or Dictionary([])
    return replace(own, features=[*_clusters(items, vectors), *own.features])


def _clusters(items: Array, vectors: Array) -> list[Feature]:
    """Clusters of texts and of files are named by an item, and any others are numbered."""
    if all(isinstance(item, str) for item in items):
        return cluster_features(vectors, list(map(quoted, items)))
    if all(isinstance(item, ImageFile) for item in items):
        names = [item.path.name for item in items]
        are_distinct = len(set(names)) == len(names)
        return cluster_features(vectors, names if are_distinct else [own.label for own in items])
    clusters = enumerate(cluster_features(vectors, [""] * len(items)), 1)
    return [replace(own, name=f"cluster {number}", remark="") for number, own in clusters]


def _domain_dictionary(items: Array) -> Dictionary | None:
    """The features that the items would have without an encoder, such as the words of texts."""
    if items.dtype != object:  # only the encoder knows what the numbers of an array mean
        return None
    try:
        with withheld():  # the warnings would be about a kernel that is not in use
            kernel = default_kernel(items)
            kernel.validate({"the items": items})
            return kernel._dictionary(items)
    except InputError:  # an encoder may take items that no built-in kernel does
        return None
