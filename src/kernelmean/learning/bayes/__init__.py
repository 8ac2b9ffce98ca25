"""Bayesian inference from simulations, where the likelihood cannot be evaluated."""
