"""Confidence intervals for the effects and the MMD, and the test of equivalence."""
