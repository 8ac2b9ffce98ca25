"""Renders the HTML templates. Every value is escaped, made printable and limited in length."""

from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kernelmean.comparison import wording
from kernelmean.core import phrases
from kernelmean.core.errors import counted
from kernelmean.report import words
from kernelmean.report.text import shortened

_LONGEST_TEXT, _LONGEST_NAME = 1000, 100

_environment = Environment(
    loader=PackageLoader("kernelmean.report"),
    autoescape=True,
    finalize=lambda value: value if isinstance(value, Markup) else shortened(value, _LONGEST_TEXT),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_environment.globals.update(trusted=Markup, wording=wording, words=words, version=version)
_environment.filters.update(
    counted=counted,
    whole="{:,}".format,
    number=phrases.number,
    percent=phrases.percent,
    pvalue=phrases.pvalue,
    # <bdi> stops a name in a right-to-left script from reordering the words around it.
    name=lambda value: Markup("<bdi>{}</bdi>").format(shortened(value, _LONGEST_NAME)),
)


def render(template: str, **values: object) -> str:
    return _environment.get_template(template).render(values)
