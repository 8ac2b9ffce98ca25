"""Building blocks that the kernels of several domains use."""
