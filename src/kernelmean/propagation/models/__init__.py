"""The models that predict a distribution for each node."""
