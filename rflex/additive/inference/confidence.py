"""Standard errors and limits of linear functions of a gam's coefficients."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Self

import numpy as np

from rflex.additive.predict import covariance_of
from rflex.additive.state import GamState
from rflex.additive.tools.sampling import normal_deviations
from rflex.arguments import as_count, as_level, match_choice
from rflex.numerics.threads import row_blocks, single_threaded_blas

if TYPE_CHECKING:
    from rflex.additive.smooths.matrix import ModelMatrix
    from rflex.additive.smooths.structured import Matrix

# Rows times draws of this size stay in the processor's cache.
_TILE_ROWS, _TILE_DRAWS = 128, 512


@dataclass(frozen=True, eq=False)
class Confidence:
    """What limits the user asked for. `n_draws` is None for pointwise ones."""

    covariance: Matrix
    level: float
    n_draws: int | None

    @classmethod
    def of(cls, fit: GamState, level: float, interval: str, unconditional: bool, n_sim: int) -> Self:
        is_joint = match_choice(interval, ("confidence", "simultaneous"), "interval") == "simultaneous"
        n_draws = as_count(n_sim, "n_sim", minimum=100)
        return cls(covariance_of(fit, unconditional), as_level(level), n_draws if is_joint else None)

    def spread(self, matrix: ModelMatrix, columns: np.ndarray) -> tuple[np.ndarray, float]:
        """The standard errors of `matrix` times the coefficients at `columns`, and how many of them reach a limit."""
        covariance = self.covariance[np.ix_(columns, columns)]
        errors = np.sqrt(np.maximum(matrix.row_quadratic(covariance), 0))
        if self.n_draws is None:
            return errors, NormalDist().inv_cdf(0.5 + self.level / 2)
        with single_threaded_blas():
            largest = _largest_ratios(matrix, errors, normal_deviations(covariance, self.n_draws))
        return errors, float(np.quantile(largest, self.level, method="median_unbiased"))


def _largest_ratios(matrix: ModelMatrix, errors: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """For each draw d, the maximum over the rows x of |x'd| / se(x). Ruppert, Wand and Carroll (2003), section 6.5."""
    largest = np.zeros(len(deviations))
    batches = [(largest[draws], deviations[draws].T.copy()) for draws in row_blocks(len(deviations), _TILE_DRAWS)]
    for rows, block in matrix.blocks():
        varies = errors[rows] > 0
        scaled = block[varies] / errors[rows][varies, None]
        for so_far, batch in batches:
            for tile in row_blocks(len(scaled), _TILE_ROWS) if len(scaled) else ():
                ratios = scaled[tile] @ batch
                np.maximum(so_far, np.abs(ratios, out=ratios).max(axis=0), out=so_far)
    return largest
