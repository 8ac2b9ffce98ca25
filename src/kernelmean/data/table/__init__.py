"""Tables as typed NumPy columns."""
