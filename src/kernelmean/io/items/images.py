"""Reads a folder of pictures, or single pictures."""

from collections.abc import Sequence
from pathlib import Path

from kernelmean.core.errors import EmptyInput, InputError
from kernelmean.core.progress import progress
from kernelmean.data.items.images import EXTENSIONS, ImageFile, warn_of_unreadable
from kernelmean.io.items.collection import Collection


def image_files(folder: Path) -> list[Path]:
    """The pictures in a folder and its subfolders, in order of name, apart from hidden ones."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in EXTENSIONS)
    return sorted(
        path
        for path in found
        if not path.is_dir() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )


def read_images(path: Path, encoding: str | None = None) -> Collection:
    """A picture's id is its path in the folder. If each is in a subfolder, that is its class."""
    if not path.is_dir():
        if path.exists() and path.suffix.lower() not in EXTENSIONS:
            raise InputError(f"{path} is not a folder of pictures. Name one, or change --kind.")
        return read_image_files([path], [path.name])
    if not (files := image_files(path)):
        raise EmptyInput(
            f"{path} holds no images. Their names must end in {', '.join(EXTENSIONS)}."
        )
    names = [file.relative_to(path) for file in files]
    classes = [name.parts[0] for name in names if len(name.parts) > 1]
    ids = [name.as_posix() for name in names]
    return read_image_files(files, ids, classes if len(classes) == len(files) else None)


def read_image_files(
    files: Sequence[Path], ids: Sequence[str], classes: Sequence[str] | None = None
) -> Collection:
    """A file that cannot be decoded stays among the items, where it counts as a bad row."""
    images = []
    with progress("Reading images", len(files)) as advance:
        for file in files:
            if not file.exists() and not file.is_symlink():
                raise InputError(f"{file} does not exist. Check its name.")
            images.append(ImageFile.of(file))
            advance()
    warn_of_unreadable(images)
    return Collection(images, ids, classes)
