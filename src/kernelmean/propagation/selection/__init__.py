"""Calibrating, stacking and evaluating the models on held-out labels."""
