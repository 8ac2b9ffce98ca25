"""Kernels on the vectors that an encoder gives to texts, images and other items."""
