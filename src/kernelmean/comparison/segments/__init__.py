"""Finds the slices of a table in which a column changed."""
