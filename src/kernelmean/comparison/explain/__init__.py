"""Explanations of a difference: columns, effects, outliers and typical rows."""
