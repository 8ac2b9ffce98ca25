"""Renders the HTML templates. Every value is escaped, made printable and limited in length."""

import os
from base64 import b64encode
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from kernelmean.comparison import wording
from kernelmean.core import phrases
from kernelmean.core.errors import InputError, counted
from kernelmean.io.writing import write_text
from kernelmean.report import settings, words
from kernelmean.report.names import Names
from kernelmean.report.text import readable


@pass_context
def _sentence(context: Context, value: object) -> Markup:
    return value if isinstance(value, Markup) else context["user_names"].html(value)


@pass_context
def _name(context: Context, value: object) -> Markup:
    return context["user_names"].name_html(value)


@pass_context
def _attribute(context: Context, value: object) -> Markup:
    """Text for an attribute or the title, with its invisible marks spelt out in the source."""
    text = escape(context["user_names"].plain(value))
    return Markup("".join(c if c.isprintable() else f"&#{ord(c)};" for c in text))


_environment = Environment(
    loader=PackageLoader("kernelmean.report"),
    autoescape=True,
    finalize=_sentence,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_environment.globals.update(
    trusted=Markup, wording=wording, words=words, settings=settings, version=version
)
_environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_environment.filters.update(
    counted=counted,
    whole="{:,}".format,
    number=phrases.number,
    percent=phrases.percent,
    score=phrases.score,
    pvalue=lambda value: words.with_powers(phrases.pvalue(value)),
    name=_name,
    verbatim=lambda text: escape(readable(text)),  # for text that is isolated as a whole
    attribute=_attribute,
)


def render(template: str, names: Names, **values: object) -> str:
    return _environment.get_template(template).render(values, user_names=names)


class Script(NamedTuple):
    """A script, and the hash by which a page's security policy lets it run, and no other."""

    source: Markup
    hash: str


def script(name: str) -> Script:
    source = (files("kernelmean.report") / "templates" / name).read_text("utf-8")
    return Script(Markup(source), b64encode(sha256(source.encode()).digest()).decode())


def saved(html: str, path: str | os.PathLike[str] | None) -> str:
    """Write a page to `path` if that is given, and return it."""
    if not isinstance(path, str | os.PathLike | None):
        raise InputError(f"path must be a file's name, such as 'report.html'; got {path!r:.60}.")
    if path is not None:
        write_text(Path(path), html)
    return html
