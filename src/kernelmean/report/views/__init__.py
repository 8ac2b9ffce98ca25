"""A module for each kind of result, with its figure, its notebook display and its report.

Matplotlib is slow to import and a notebook's display does not need it, so views import it late.
"""
