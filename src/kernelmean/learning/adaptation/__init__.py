"""Domain adaptation: weights for covariate shift, and class shares for label shift."""
