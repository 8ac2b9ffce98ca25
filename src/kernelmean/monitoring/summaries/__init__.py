"""The summary of a batch, which is all that a monitor keeps of it."""
