"""Tests of more than two samples: one omnibus test, and a test of each pair."""
