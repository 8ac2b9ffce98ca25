"""Statistics on single columns and on pairs of columns."""
