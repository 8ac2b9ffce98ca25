"""`closer`: which of two samples is closer to a reference."""
