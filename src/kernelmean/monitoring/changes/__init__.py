"""`change_points`: where the distribution of a sequence changes."""
