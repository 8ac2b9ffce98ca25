"""Findings: everything about two samples that a person would want to be told."""
