"""The witness test, which keeps its level when some rows are bad."""
