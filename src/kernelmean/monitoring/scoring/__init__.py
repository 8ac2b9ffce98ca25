"""Scores the summary of a batch against those of the reference batches."""
