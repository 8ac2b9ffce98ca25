"""Readers for CSV, Parquet, Excel and JSON Lines tables."""
