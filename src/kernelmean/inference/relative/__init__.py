"""The test of which of two samples is closer to a reference."""
