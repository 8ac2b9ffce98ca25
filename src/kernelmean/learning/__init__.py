"""Conditional embeddings, and learning on bags."""
