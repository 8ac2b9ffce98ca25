"""The PyTorch form of `radial_tile`. It calls only tensor methods, so it needs no import."""

import math

from kernelmean.core.types import Tensor
from kernelmean.engine.items import Bundle
from kernelmean.kernels.vectors.profiles import CANCELS, MISMATCH, Profile


def device_radial_tile(a: Bundle, b: Bundle, profile: Profile, bandwidth: float) -> Tensor:
    """Apply the profile to ‖a − b‖²/bandwidth² for each pair of points."""
    squares = _squared_distances(a.parts[0], b.parts[0], bandwidth)
    for own, others in zip(a.parts[1].T, b.parts[1].T, strict=True):
        squares.add_(own[:, None] != others, alpha=MISMATCH / bandwidth**2)
    if profile == Profile.GAUSSIAN:
        return squares.mul_(-0.5).exp_()
    if profile == Profile.DISTANCE:
        return squares.sqrt_()
    if profile == Profile.MULTIQUADRIC:
        return squares.add_(1).rsqrt_()
    order = profile - Profile.LAPLACE
    r = squares.sqrt_().mul_(math.sqrt(2 * order + 1)).clamp_(max=1e3)
    tile = (-r).exp_()
    return tile.mul_((r * r / 3 + r if order == 2 else r).add_(1)) if order else tile


def _squared_distances(x: Tensor, y: Tensor, bandwidth: float) -> Tensor:
    """Use a matrix product, then recompute directly the entries that lost precision."""
    if not x.shape[1]:
        return x.new_zeros((len(x), len(y)))
    centre = x.sort(0).values[(len(x) - 1) // 2]  # CUDA refuses `median` in deterministic mode
    u, v = (x - centre) / bandwidth, (y - centre) / bandwidth
    norms = (u * u).sum(1)[:, None] + (v * v).sum(1)
    squares = norms.addmm(u, v.T, alpha=-2)
    doubtful = (squares >= norms.mul_(CANCELS)).logical_and_(norms < 1e300).logical_not_().nonzero()
    for pairs in doubtful.split(max(1, squares.numel() // x.shape[1])):
        i, j = pairs.T
        squares[i, j] = (x[i] - y[j]).div_(bandwidth).square_().sum(1)
    return squares
