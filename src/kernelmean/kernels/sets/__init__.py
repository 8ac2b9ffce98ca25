"""Kernels on bags, sets of points, fuzzy sets and persistence diagrams."""
