"""Tests of whether a sample comes from a given model."""
