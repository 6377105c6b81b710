"""Radial bases on the sphere, whose covariates are latitude and longitude in degrees."""

import math
from dataclasses import dataclass

import numpy as np

from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.radial import Kernel, Radial, squared_distances

# For each order, 2 pi times the kernel is p(W) log(1 + 1 / sqrt(W)) + q(W) sqrt(W) + r(W), over a divisor.
_POLYNOMIALS: dict[int, tuple[list[float], list[float], list[float], int]] = {
    1: ([2, 0], [-2], [0.5], 1),
    2: ([6, -2, 0], [-6, 0], [3, 1 / 6], 2),
    3: ([60, -36, 0, 0], [-60, 16, 0], [30, -3, 0.25], 18),
    4: ([70, -60, 6, 0, 0], [-70, 110 / 3, 0, 0], [35, -12.5, -1 / 3, 0.05], 24),
}


def unit_vectors(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """One coordinate in each row: towards 90 degrees east, towards longitude 0, and towards the north pole."""
    north, east = np.radians(latitude), np.radians(longitude)
    return np.array([np.cos(north) * np.sin(east), np.cos(north) * np.cos(east), np.sin(north)])


class SphereKernel(Kernel):
    """`power` is the order m. W is the squared sine of half the angle between two unit vectors."""

    __slots__ = ()

    def between(self, points: np.ndarray, knots: np.ndarray) -> np.ndarray:
        from scipy.special import spence

        W = np.clip(squared_distances(points, knots) / 4, 1e-100, 1)
        if self.power == 0:
            return (spence(W) + (1 - math.pi**2 / 6)) / (4 * math.pi)
        if self.power < 0:
            return W * np.log(4 * W) / (4 * math.pi) if self.power == -1 else -2 * np.sqrt(W)
        (p, q, r, divisor), root = _POLYNOMIALS[int(self.power)], np.sqrt(W)
        total = np.polyval(p, W) * np.log1p(1 / root) + np.polyval(q, W) * root + np.polyval(r, W)
        return total / (2 * math.pi * divisor)


@dataclass(frozen=True, eq=False)
class Spherical(Radial):
    """The knots are unit vectors, and the monomials are in their coordinates."""

    def _points(self, covariates: Covariates) -> np.ndarray:
        return unit_vectors(covariates[0].values, covariates[1].values)
