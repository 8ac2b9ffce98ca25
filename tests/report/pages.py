"""Reading a report as a browser would."""

import base64
import warnings
from html.parser import HTMLParser
from xml.etree import ElementTree

import kernelmean as km

AWKWARD = [
    '<script>alert("x")</script>',
    r"$\frac{ & $5",
    "_hidden",
    "bell\x07\x1b[31m\x00",
    "価格 मूल्य سعر",
    "long" * 2000,
    '"><b onclick=1>{{ 7*7 }}',
]


def compared(x, y, **options):
    with warnings.catch_warnings(action="ignore", category=km.KernelMeanWarning):
        return km.compare(x, y, rng=0, **options)


class Page(HTMLParser):
    """`tags` with their attributes, the visible `text`, and the texts in each of the `pictures`."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.parts = [], []
        self.feed(html)
        self.text = " ".join("".join(self.parts).split())
        self.images = [attributes for tag, attributes in self.tags if tag == "img"]
        sources = (image["src"].split(",") for image in self.images)
        drawings = (base64.b64decode(data) for kind, data in sources if "svg" in kind)
        self.pictures = [
            [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]
            for svg in drawings
        ]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag not in ("style", "title", "script"):
            self.parts.append(data)

    def picture(self, text):
        """The texts of the first picture that has this one."""
        return next(texts for texts in self.pictures if text in texts)
