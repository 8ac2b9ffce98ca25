"""Gathers the pages of the site in build/manual, and writes its settings to build/site.yml.

The home page is the README, and the navigation follows the README's list of pages. The API
reference has an entry for every export, and a page for each folder of the source.
"""

import inspect
import re
import shutil
from collections import defaultdict
from pathlib import Path

import yaml

import kernelmean as km

ROOT = Path(__file__).parents[2]
MANUAL = ROOT / "build" / "manual"


def exports_by_page():
    """A mapping from the title of each reference page to its exports, by their public names."""
    pages = defaultdict(dict)
    for prefix, module, depth in [("km", km, 1), ("kernels", km.kernels, 2)]:
        for name in module.__all__:
            export = getattr(module, name)
            if not inspect.ismodule(export):
                folders = export.__module__.split(".")[1:-1]
                pages[".".join(folders[:depth])][f"{prefix}.{name}"] = export
    return {key: pages[key] for key in sorted(pages, key=lambda key: ("kernels" in key, key))}


def source_name(export):
    return f"{export.__module__}.{export.__qualname__}"


def reference_page(title, exports):
    """A page of mkdocstrings directives, one for each export."""
    lines = [f"# {title}"]
    for name, export in exports.items():
        lines += ["", f"::: {source_name(export)}", "    options:"]
        lines += [f"      heading: {name}", f"      toc_label: {name}"]
    return "\n".join(lines)


def reference_table(title, exports):
    """A table of links to the exports, with the first paragraph of each docstring."""
    lines = ["", f"## {title}", "", "| Name | Summary |", "|---|---|"]
    for name, export in exports.items():
        summary = " ".join(inspect.getdoc(export).split("\n\n")[0].split()).replace("|", r"\|")
        lines.append(f"| [`{name}`](api/{title}.md#{source_name(export)}) | {summary} |")
    return "\n".join(lines) + "\n"


def navigation(readme):
    """A section for each third-level heading of the README, with the pages in its table."""
    sections = re.findall(r"^### (.+)\n\n((?:\|.*\n)+)", readme, re.MULTILINE)
    return [{title: re.findall(r"\]\(docs/(.+?\.md)\)", table)} for title, table in sections]


def main():
    shutil.rmtree(MANUAL, ignore_errors=True)
    shutil.copytree(ROOT / "docs", MANUAL, ignore=shutil.ignore_patterns("site"))
    shutil.copy(ROOT / "LICENSE", MANUAL)
    readme = (ROOT / "README.md").read_text("utf-8")
    (MANUAL / "index.md").write_text(readme.replace("](docs/", "]("), "utf-8")

    reference = exports_by_page()
    (MANUAL / "api").mkdir()
    with (MANUAL / "api.md").open("a", encoding="utf-8") as overview:
        for title, exports in reference.items():
            (MANUAL / "api" / f"{title}.md").write_text(reference_page(title, exports), "utf-8")
            overview.write(reference_table(title, exports))

    settings = yaml.safe_load((Path(__file__).parent / "settings.yml").read_text("utf-8"))
    settings["nav"] = [
        {"Home": "index.md"},
        *navigation(readme),
        {"API reference": ["api.md", *(f"api/{title}.md" for title in reference)]},
    ]
    (ROOT / "build" / "site.yml").write_text(yaml.safe_dump(settings), "utf-8")


if __name__ == "__main__":
    main()
