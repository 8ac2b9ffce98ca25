"""Tests of whether samples come from one distribution."""
