"""MONK: median-of-means estimators of the mean embedding and the MMD."""
