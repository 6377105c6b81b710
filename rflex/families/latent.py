"""Extended families in which mu belongs to a variable that is seen only in part, and which are their log-density."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rflex.families.calculus import Term
from rflex.families.extended import ExtendedFamily
from rflex.families.family import Saturated, ThetaDerivatives, first_column
from rflex.families.series import Operand, Series, variables


@dataclass(frozen=True, repr=False)
class LatentFamily(ExtendedFamily):
    """A fit minimises -2 l, and the saturated log-likelihood only enters the reported deviance."""

    is_latent = True
    deviance_has_units = False

    def log_density(self, y: np.ndarray, mu: Series, *theta: Operand) -> Series:
        """l for a weight of 1."""
        raise NotImplementedError

    def greatest_log_density(self, y: np.ndarray) -> Term:
        """Each row's l at its best mu."""
        return 0.0

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf

    def response_has_units(self, is_scale_known: bool) -> bool:
        return False

    def fits_null_model(self, has_offset: bool, keeps_offset: bool) -> bool:
        return True

    def _series(self, y: np.ndarray, mu: np.ndarray, order: int) -> Series:
        with np.errstate(all="ignore"):
            return self.log_density(y, variables([mu], order)[0], *self.theta)

    def fitting_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        return -2 * self._series(y, mu, 0).value

    def unit_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        return self.fitting_deviance(y, np.broadcast_to(mu, len(y))) + 2 * self.greatest_log_density(y)

    def saturated(self, y: np.ndarray, weights: np.ndarray, scale: float) -> Saturated:
        size = len(self.theta) + 1
        return Saturated(0.0, np.zeros(size), np.zeros((size, size)))

    def mu_derivatives(self, y: np.ndarray, mu: np.ndarray, order: int) -> list[np.ndarray]:
        density = self._series(y, mu, order)
        return [-density.derivative(*[0] * count) for count in range(1, order + 1)]

    def theta_derivatives(self, y: np.ndarray, mu: np.ndarray) -> ThetaDerivatives:
        h, numbers = -self.log_density(y, *variables([mu, *self.theta], 4)), range(1, len(self.theta) + 1)
        return ThetaDerivatives(
            [_by_mu(h, j) for j in numbers], [[_by_mu(h, j, k) for k in numbers] for j in numbers]
        )  # fmt: skip

    def information_weights(
        self, y: np.ndarray, eta: np.ndarray, mu: np.ndarray, weights: np.ndarray | None
    ) -> np.ndarray:
        slope = self.mean_derivatives(eta, mu, 1)[0]
        return np.maximum(self.curvature(y, mu), 0) * (slope * slope * (1.0 if weights is None else weights))

    def curvature(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """The second derivative of h in mu that stands for Fisher's information."""
        return self.mu_derivatives(y, mu, 2)[1]

    def excess(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """The response less what the model predicts."""
        return first_column(y) - self.predicted_response(self.linkfun(mu))[0]

    def is_above(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """Where a deviance residual is positive."""
        return self.excess(y, mu) > 0

    def residuals(self, kind: str, y: np.ndarray, mu: np.ndarray, eta: np.ndarray, wt: Term = 1.0) -> np.ndarray:
        if kind == "pearson":
            raise ValueError(f"the {self.family} family has no Pearson residuals; use type='deviance'")
        if kind == "response":
            return self.excess(y, mu)
        if kind == "working":
            slope, bend = self.deviance_derivatives(y, eta, mu, 2)
            return np.asarray(-slope / bend)
        size = np.sqrt(np.maximum(self.dev_resids(y, mu, wt), 0))
        return np.where(self.is_above(y, mu), size, -size)


def _by_mu(h: Series, *others: int) -> Sequence[np.ndarray]:
    """The derivative in the `others`, and those of it in variable 0 as far as the series goes."""
    return [h.derivative(*others, *[0] * count) for count in range(h.order + 1 - len(others))]
