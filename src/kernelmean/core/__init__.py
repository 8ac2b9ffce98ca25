"""Errors, argument checks, configuration and compilation."""
