"""Mean embeddings, prepared samples and Nyström features."""
