"""Hypergraphs, their Laplacian and the linear solver."""
