"""Turns what the user gives into named, typed batches."""
