"""Choosing the files, rows and columns to compare."""
