"""Monitoring of batches, and change points in a sequence."""
