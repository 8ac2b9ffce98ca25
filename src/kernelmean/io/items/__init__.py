"""Readers for sequences, series, graphs, trees, rankings, arrays and hypergraphs."""
