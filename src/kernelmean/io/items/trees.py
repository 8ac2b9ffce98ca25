"""Reads trees from bracketed parses and from Newick, in one file or in a folder of them."""

import re
from pathlib import Path

from kernelmean.core.errors import InputError, warn
from kernelmean.data.items.brackets import parse_brackets
from kernelmean.data.items.newick import has_lengths, is_newick, parse_newick
from kernelmean.data.items.trees import Tree
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import extension, read_text

_NEWICK = (".nwk", ".newick", ".nw", ".nhx")
EXTENSIONS = (".ptb", ".mrg", ".parse", ".psd", ".tree", ".trees", ".tre", ".treefile", *_NEWICK)

_COMMENT = re.compile(r"^(?:# |\*x\*).*", re.MULTILINE)


def tree_files(folder: Path) -> list[Path]:
    """The files in a folder and its subfolders that have a tree's extension, in order of name."""
    found = (path for path in folder.rglob("[!.]*") if extension(path) in EXTENSIONS)
    return sorted(path for path in found if path.is_file())


def read_trees(path: Path, encoding: str | None = None) -> Collection:
    """Read a file or a folder. In a folder, a tree's id is its file and its position.

    Newick is recognised by its extension or its punctuation. Other text is read as bracketed.
    """
    files = tree_files(path) if path.is_dir() else [path]
    trees, ids, origins, lengths = [], [], [], False
    for file in files:
        text = _COMMENT.sub("", read_text(file, encoding))
        newick = extension(file) in _NEWICK or is_newick(text)
        try:
            found = list(parse_newick(text, Tree) if newick else parse_brackets(text, Tree))
        except InputError as error:
            raise InputError(f"{file}, {error}") from None
        lengths |= newick and has_lengths(text)
        trees += found
        ids += [f"{file.relative_to(path).as_posix()}:{i + 1}" for i in range(len(found))]
        origins += [str(file)] * len(found)
    if not trees:
        advice = f"Its files must end in {', '.join(EXTENSIONS)}." if path.is_dir() else "Check it."
        raise InputError(f"{path} holds no trees. {advice}")
    if lengths:
        warn(f"The branch lengths in {path} are left out: trees are compared by shape and labels.")
    return Collection(trees, ids, files=origins) if path.is_dir() else Collection(trees)
