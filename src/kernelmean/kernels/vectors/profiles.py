"""The functions of distance that radial kernels apply, and the constants of every route to them."""

from enum import IntEnum

MISMATCH = 2.0  # the squared distance between categories: that of two standard normal draws
CANCELS = 1e-3  # a squared distance below this share of the squared norms has lost digits

Shape = tuple[float, float, int]  # a unit for the numbers, a factor to s, and a `Profile`


class Profile(IntEnum):
    """The functions of distance. s is the squared distance in bandwidths, and r = √s."""

    DISTANCE = 1  # r
    GAUSSIAN = 2  # exp(−s/2)
    LAPLACE = 3  # exp(−r)
    MATERN_3_2 = 4
    MATERN_5_2 = 5
    MULTIQUADRIC = 6  # 1/√(1 + s)
