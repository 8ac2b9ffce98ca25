"""Kernels on strings and lists of tokens."""
