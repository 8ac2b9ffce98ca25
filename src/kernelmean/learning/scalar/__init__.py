"""The default predicted distribution of an output that is a single number."""
