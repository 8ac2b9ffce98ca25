"""Kernels on histograms and probability models."""
