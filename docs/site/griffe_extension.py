"""Adapts Griffe, which reads the source for the API reference, to two of our conventions."""

import re

import griffe


class Conventions(griffe.Extension):
    def on_instance(self, *, obj, **_):
        """Let one entry describe several names, as in "x, y: The samples.".

        Griffe reads whatever follows a space as a type, so the names get no-break spaces.
        """
        if obj.docstring:
            obj.docstring.value = re.sub(
                r"(?m)^    \w+(, \w+)+:",
                lambda names: names[0].replace(", ", ",\N{NO-BREAK SPACE}"),
                obj.docstring.value,
            )

    def on_class(self, *, cls, **_):
        """Leave private fields, such as a kernel's fitted parameters, out of the signature."""
        if init := cls.members.get("__init__"):
            public = (own for own in init.parameters if not own.name.startswith("_"))
            init.parameters = griffe.Parameters(*public)
