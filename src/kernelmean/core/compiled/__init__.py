"""Numba compilation, and the vector arithmetic that compiled loops share."""
