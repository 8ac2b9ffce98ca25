"""Gathers the pages of the site in build/manual, and writes its settings to build/site.yml.

The home page is the README, and the navigation follows the README's list of pages. The API
reference has an entry for every export, and a page for each folder of the source. It also
describes the records that results hold, which are not exported.
"""

import inspect
import json
import re
import shutil
from collections import defaultdict
from dataclasses import fields, is_dataclass
from pathlib import Path

import yaml

import kernelmean as km

ROOT = Path(__file__).parents[2]
MANUAL = ROOT / "build" / "manual"

# The pages of the reference, in order. A folder that is not listed comes last, under its own name.
TITLES = {
    "comparison": "Comparing data sets",
    "monitoring": "Monitoring and change points",
    "io": "Reading files",
    "inference": "Hypothesis tests",
    "embedding": "Embeddings and distributions",
    "robust": "Robust estimators",
    "propagation": "Propagation",
    "learning": "Learning",
    "core": "Configuration and errors",
    "kernels": "Kernels in general",
    "kernels.vectors": "Kernels on vectors and tables",
    "kernels.strings": "Kernels on strings",
    "kernels.series": "Kernels on time series",
    "kernels.graphs": "Kernels on graphs",
    "kernels.trees": "Kernels on trees",
    "kernels.rankings": "Kernels on rankings",
    "kernels.sets": "Kernels on sets",
    "kernels.densities": "Kernels on densities",
    "data.items": "Trees and rankings",
}


def exports_by_page():
    """A mapping from the folder of each reference page to its exports, by their public names."""
    pages = defaultdict(dict, {folder: {} for folder in TITLES})
    for prefix, module, depth in [("km", km, 1), ("kernels", km.kernels, 2)]:
        exports = {f"{prefix}.{name}": getattr(module, name) for name in module.__all__}
        for name, export in sorted(exports.items(), key=lambda item: inspect.isclass(item[1])):
            if not inspect.ismodule(export):
                page = pages[".".join(export.__module__.split(".")[1:-1][:depth])]
                page[name] = export
                page |= {r.__name__: r for r in records_in(export) if r not in exports.values()}
    return {folder: exports for folder, exports in pages.items() if exports}


def is_result(export):
    """Whether this is a class that users get from a function, and do not construct."""
    return (
        is_dataclass(export) and "Attributes:" in export.__doc__ and "Args:" not in export.__doc__
    )


def records_in(result):
    """The dataclasses of a result's own folder that its public fields hold, at any depth."""
    public = (
        [field for field in fields(result) if field.name[0] != "_"] if is_result(result) else []
    )
    for name in re.findall(r"\w+", " ".join(str(field.type) for field in public)):
        record = getattr(inspect.getmodule(result), name, None)
        if (
            is_dataclass(record)
            and record.__module__.split(".")[1] == result.__module__.split(".")[1]
        ):
            yield record
            yield from records_in(record)


def inherited_members(export):
    """The public names from our own base classes. What kernels inherit is listed under `Kernel`."""
    if not inspect.isclass(export) or issubclass(export, km.kernels.Kernel):
        return []
    bases = [base for base in export.__mro__[1:] if base.__module__.startswith("kernelmean.")]
    return [name for base in bases for name in vars(base) if not name.startswith("_")]


def source_name(export):
    return f"{export.__module__}.{export.__qualname__}"


def reference_page(folder, exports):
    """A page of mkdocstrings directives, one for each export."""
    lines = [f"# {TITLES.get(folder, folder)}"]
    for name, export in exports.items():
        options = {
            "heading": name,
            "toc_label": name,
            "merge_init_into_class": "." in name and not is_result(export),
            "inherited_members": inherited_members(export),
        }
        lines += ["", f"::: {source_name(export)}", f"    options: {json.dumps(options)}"]
    return "\n".join(lines)


def reference_table(folder, exports):
    """A table of links to the exports, with the first paragraph of each docstring.

    A strict build checks these links, so it fails if an export has no entry.
    """
    lines = ["", f"## {TITLES.get(folder, folder)}", "", "| Name | Summary |", "|---|---|"]
    for name, export in exports.items():
        summary = " ".join(inspect.getdoc(export).split("\n\n")[0].split()).replace("|", r"\|")
        lines.append(f"| [`{name}`](api/{folder}.md#{source_name(export)}) | {summary} |")
    return "\n".join(lines) + "\n"


def navigation(readme):
    """A section for each third-level heading of the README, with the pages in its table."""
    sections = re.findall(r"^### (.+)\n\n((?:\|.*\n)+)", readme, re.MULTILINE)
    return [{title: re.findall(r"\]\(docs/(.+?\.md)\)", table)} for title, table in sections]


def main():
    shutil.rmtree(MANUAL, ignore_errors=True)
    shutil.copytree(ROOT / "docs", MANUAL, ignore=shutil.ignore_patterns("site"))
    shutil.copy(ROOT / "LICENSE", MANUAL)
    shutil.copy(ROOT / "docs" / "site" / "style.css", MANUAL)
    readme = (ROOT / "README.md").read_text("utf-8")
    (MANUAL / "index.md").write_text(readme.replace("](docs/", "]("), "utf-8")

    reference = exports_by_page()
    (MANUAL / "api").mkdir()
    with (MANUAL / "api.md").open("a", encoding="utf-8") as overview:
        for folder, exports in reference.items():
            (MANUAL / "api" / f"{folder}.md").write_text(reference_page(folder, exports), "utf-8")
            overview.write(reference_table(folder, exports))

    settings = yaml.safe_load((Path(__file__).parent / "settings.yml").read_text("utf-8"))
    settings["nav"] = [
        {"Home": "index.md"},
        *navigation(readme),
        {"API reference": ["api.md", *(f"api/{folder}.md" for folder in reference)]},
    ]
    (ROOT / "build" / "site.yml").write_text(yaml.safe_dump(settings), "utf-8")


if __name__ == "__main__":
    main()
