"""A few points that stand for many: prototypes, and functions of random variables."""
