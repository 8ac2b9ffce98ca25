"""The pictures and pages of a monitor's results."""
