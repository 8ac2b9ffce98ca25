"""What `encoder=` changes in a comparison: the kernel, the column to encode, and the bad rows."""

from collections.abc import Sequence
from dataclasses import replace

from kernelmean import kernels
from kernelmean.comparison.inputs.roles import Roles
from kernelmean.comparison.inputs.sources import Source
from kernelmean.core import phrases
from kernelmean.core.errors import InputError, listing, warn
from kernelmean.data.items.images import is_image, warn_of_unreadable
from kernelmean.data.sample import objects
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.frame import Frame, stack_frames
from kernelmean.data.table.identifiers import is_free_text
from kernelmean.inference.homogeneity.allowance import allowed
from kernelmean.inference.homogeneity.family import Defaults, kernel_list
from kernelmean.io.contents import Wanted
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.encoded.batches import Encoder

Kernels = Kernel | Sequence[Kernel] | None


def with_encoder(kernel: Kernels, encoder: Encoder | str | None) -> Kernels:
    """Apply the user's kernels, or else the adaptive tests, to the encoder's vectors."""
    if encoder is None:
        return kernel
    encoded = kernels.Encoded(encoder)
    if (bases := kernel_list(kernel)) is None:
        return Defaults([encoded])
    return [replace(encoded, base=base) for base in bases]


def items_to_encode(
    sources: list[Source], wanted: Wanted, kernel: Kernels, roles: Roles
) -> tuple[list[Source], Wanted]:
    """Under an encoder, replace tables by their column of text, in which a missing cell is ""."""
    frames = {own.name: own.sample for own in sources if isinstance(own.sample, Frame)}
    given = kernel_list(kernel)
    if len(frames) < len(sources) or not given or not isinstance(given[0], kernels.Encoded):
        return sources, wanted
    aside = roles.for_reading(Wanted(columns=())).aside
    title = _text_column(frames, replace(wanted, ignore=[*(wanted.ignore or ()), *aside]))

    def as_texts(source: Source) -> Source:
        table = frames[source.name]
        keys = {name: table[name] for name in aside if name in table.columns}
        texts = objects(table[title].texts(missing=""))
        return replace(source, sample=texts, keys=Frame({**source.keys.columns, **keys}))

    return list(map(as_texts, sources)), Wanted()


def _text_column(frames: dict[str, Frame], wanted: Wanted) -> str:
    """The only wanted column or, of several, the only one that holds free text."""
    first, *others = frames.values()
    shared = [title for title in first.columns if all(title in own.columns for own in others)]
    if absent := [title for title in wanted.columns or () if title not in shared]:
        raise InputError(f"Not every table has {listing(absent)}. They share {listing(shared)}.")
    titles = [own for own in wanted.columns or shared if own not in (wanted.ignore or ())]
    texts = [t for t in titles if all(own[t].kind == "category" for own in frames.values())]
    if len(titles) > 1 and texts:
        pooled = stack_frames(typed_alike({n: own.select(texts) for n, own in frames.items()}))
        texts = [title for title in texts if is_free_text(title, pooled[title], wanted.types)]
    if len(texts) != 1:
        raise InputError(
            "An encoder takes one column of text from each table. Name it with --columns "
            f"(columns= in Python). The tables share {listing(shared) or 'no column'}."
        )
    if rest := [title for title in titles if title != texts[0]]:
        warn(f"Comparing only {texts[0]!r}, through the encoder. Left out {listing(rest)}.")
    return texts[0]


def covering_unreadable(sources: Sequence[Source], shares: Sequence[float]) -> tuple[float, ...]:
    """Name the unreadable images, and raise the shares of bad rows if they are too small for those.

    Otherwise two damaged files would stop the comparison of a folder of 100 pictures.
    """
    least = 0.0
    for source, share in zip(sources, shares, strict=True):
        if isinstance(source.sample, Frame) or not is_image(source.sample[0]):
            continue
        count, size = warn_of_unreadable(source.sample), len(source.sample)
        if 2 * count >= size or (count and not share):
            raise InputError(
                f"{count:,} of the {size:,} images of {source.name} cannot be read. That is too "
                f"many bad rows{' for contamination=0' * (not share)}. Mend or remove those files."
            )
        least = max(least, count / size if count > allowed(share, size) else 0.0)
    if least:
        warn(f"The contamination is raised to {phrases.percent(least)}, for the unreadable images.")
    return tuple(share and max(share, least) for share in shares)
