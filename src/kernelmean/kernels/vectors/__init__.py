"""Kernels on vectors and on the rows of tables."""
