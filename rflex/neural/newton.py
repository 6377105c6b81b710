"""Newton's method for `multinom`, in coordinates where the units and origins of the predictors do not matter.

R's minimiser can stop far from the maximum, and its covariance can lose whole directions, merely because a predictor is
a year or a time stamp. This checks both, and supplies the right ones.
"""

import numpy as np

from rflex.linear.least_squares import least_squares
from rflex.neural.hessian import multinomial_information
from rflex.numerics.threads import row_blocks

_SMALLEST_SINGULAR_SHARE = 2.0**-26
_ROUNDING_SHARE = 1e-14
_MOST_STEPS = 100
_MOST_HALVINGS = 30


def all_classes(shares: np.ndarray) -> np.ndarray:
    """A column for every class, where two classes have only the second's."""
    return np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares


def pseudo_inverse(matrix: np.ndarray, least_share: float) -> tuple[np.ndarray, int]:
    """The inverse without the directions below `least_share` of the largest, and the number that remain."""
    values, vectors = np.linalg.eigh(matrix)
    kept = np.abs(values) > least_share * np.abs(values).max(initial=0)
    return (vectors[:, kept] / values[kept]) @ vectors[:, kept].T, int(np.count_nonzero(kept))


def is_well_scaled(design: np.ndarray, weights: np.ndarray) -> bool:
    """Whether every combination of the columns is of moderate size, so that R's test of convergence can be trusted."""
    # Products this small do not wake BLAS's threads, which would spin for longer than the whole fit takes.
    blocks = row_blocks(len(design), max(256, 2**17 // design.shape[1] ** 2))
    products = sum((design[rows].T * weights[rows]) @ design[rows] for rows in blocks)
    squares = np.linalg.eigvalsh(products) / weights.sum()
    return bool(squares[0] > 1e-3 and squares[-1] < 1e2)


def is_separated(probabilities: np.ndarray, weights: np.ndarray) -> bool:
    """Whether some class is ruled out at some row, as when the maximum lies at infinity."""
    return bool(probabilities.min(axis=1)[weights > 0].min() < 1e-12)


def covariance(
    design: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, information: np.ndarray
) -> tuple[np.ndarray, int]:
    """The covariance of the coefficients, and the number of directions that the data leave undetermined."""
    inverse, rank = pseudo_inverse(information, _SMALLEST_SINGULAR_SHARE)
    if rank == len(information):
        return inverse, 0
    solution = least_squares(design, weights, weights)
    basis = np.kron(np.eye(probabilities.shape[1] - 1), solution.inverse_root)
    whitened = multinomial_information(design @ solution.inverse_root, probabilities, weights)
    right, right_rank = pseudo_inverse(whitened, _ROUNDING_SHARE)
    # With separated classes the information depends on where the fit stopped, and no value is right. R's stand there,
    # unless the design would cost it directions by itself.
    sizes = np.linalg.svd(solution.triangle[: solution.rank, :-1], compute_uv=False)
    is_flat = np.linalg.cond(whitened) > 1e5 and is_separated(probabilities, weights)
    if right_rank <= rank or (is_flat and sizes[0] < 1e3 * sizes[-1]):
        return inverse, len(information) - rank
    return basis @ right @ basis.T, len(information) - right_rank


class Likelihood:
    """The penalised criterion of the coefficients, which have a row for each class after the first.

    `targets`, `offset` and all probabilities have a column for every class.
    """

    def __init__(
        self,
        design: np.ndarray,
        offset: np.ndarray | None,
        targets: np.ndarray,
        weights: np.ndarray,
        decay: np.ndarray,
        censored: bool,
    ) -> None:
        self.offset, self.targets, self.weights, self.decay, self.censored = offset, targets, weights, decay, censored
        solution = least_squares(design, weights, weights)
        self.basis = solution.inverse_root
        if decay.any() and solution.rank < design.shape[1]:
            self.basis = np.hstack([self.basis, solution.null_space()])
        self.scores = (self.basis.T @ design.T).T
        self.unit = weights.sum() / np.count_nonzero(weights)

    def _newton_step(self, coefficients: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        """The step in the basis, the fall in the criterion that it promises, and the inverse of the curvature."""
        shares = self.targets
        if self.censored:
            possible = (probabilities + 1e-300) * (shares == 1)
            shares = possible / np.maximum(possible.sum(axis=1, keepdims=True), 1e-300)
        gradient = ((shares[:, 1:] - probabilities[:, 1:]).T * self.weights) @ self.scores
        curvature = multinomial_information(self.scores, probabilities, self.weights)
        if self.decay.any():
            gradient -= 2 * (self.decay * coefficients) @ self.basis
            size = self.basis.shape[1]
            for k, decay in enumerate(self.decay):
                own = slice(k * size, (k + 1) * size)
                curvature[own, own] += 2 * (self.basis.T * decay) @ self.basis
        # A penalty on a time stamp's intercept dwarfs the other entries, so they are brought to one size.
        sizes = np.sqrt(curvature.diagonal() + _ROUNDING_SHARE)
        products = np.outer(sizes, sizes)
        inverse = np.linalg.inv(curvature / products + _ROUNDING_SHARE * np.eye(len(sizes))) / products
        step = inverse @ gradient.ravel()
        return step.reshape(gradient.shape), float(step @ gradient.ravel()) / 2, inverse

    def is_near_minimum(self, coefficients: np.ndarray, probabilities: np.ndarray, value: float) -> bool:
        """Whether each coefficient is within 1% of its size or its standard error, or if none is finite, the value."""
        step, gain, inverse = self._newton_step(coefficients, probabilities)
        if gain < 0.01**2 / 2 * self.unit:
            return True
        if is_separated(probabilities, self.weights):
            return gain < min(max(0.01 * value, 0.05 * self.unit), self.unit)
        basis = np.kron(np.eye(len(step)), self.basis)
        variances = self.unit * ((basis @ inverse) * basis).sum(axis=1)
        return bool(((basis @ step.ravel()) ** 2 <= 0.01**2 * np.maximum(coefficients.ravel() ** 2, variances)).all())

    def _evaluate(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        sums = np.vstack([np.zeros(len(self.scores)), position @ self.scores.T]).T
        if self.offset is not None:
            sums += self.offset
        sums -= sums.max(axis=1, keepdims=True)
        powers = np.exp(sums)
        totals = powers.sum(axis=1)
        if self.censored:
            logs = np.log((powers * (self.targets == 1)).sum(axis=1) + 1e-300)
        else:
            logs = (self.targets * sums).sum(axis=1)
        penalty = np.sum(self.decay * (position @ self.basis.T) ** 2)
        return float(self.weights @ (np.log(totals) - logs) + penalty), powers / totals[:, None]

    def minimise(self) -> tuple[np.ndarray, float, bool]:
        """The coefficients, the criterion, and whether the steps converged."""
        position = np.zeros((len(self.decay), self.basis.shape[1]))
        value, probabilities = self._evaluate(position)
        for _ in range(_MOST_STEPS * (10 if self.censored else 1)):
            step, gain, _inverse = self._newton_step(position @ self.basis.T, probabilities)
            if gain < 1e-8 * self.unit:
                return position @ self.basis.T, value, True
            for _halving in range(_MOST_HALVINGS):
                trial_value, trial_probabilities = self._evaluate(position + step)
                if trial_value < value:
                    break
                step /= 2
            else:
                return position @ self.basis.T, value, gain < 1e-4 * self.unit
            position, value, probabilities = position + step, trial_value, trial_probabilities
        return position @ self.basis.T, value, False
